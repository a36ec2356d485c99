"""Fetching a pack from a Linkboard server or the Hub: one code path, verified, cached."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

import httpx2
from huggingface_hub import constants, snapshot_download
from huggingface_hub import errors as hub_errors

from ..errors import DamagedPackError, PackError, ServerError
from .atomic import require_vacant, staged
from .manifest import MANIFEST_FILE
from .progress import Progress, silent
from .refs import PackRef
from .store import PackStore
from .user_config import cache_folder, server_url
from .verify import find_damage, require_intact


def fetch(ref: PackRef, server: str | None, progress: Progress = silent) -> PackStore:
    """The pack in the cache. Damaged files are fetched once more before giving up."""
    endpoint = None if ref.hub_namespace else server_url(server)
    folder = _snapshot(ref, endpoint)
    try:
        store = _open(folder, ref, endpoint)
        damaged = list(find_damage(store.files(), progress))
    except DamagedPackError:
        damaged = [folder / MANIFEST_FILE]
    if damaged:
        for path in damaged:
            path.resolve().unlink(missing_ok=True)  # the cache's blob
            path.unlink(missing_ok=True)
        store = _open(_snapshot(ref, endpoint), ref, endpoint)
        require_intact(str(ref), store.files(), progress)
    return store


def copy_out(store: PackStore, out: Path) -> None:
    """Copy a pack's view into `out`, as a folder that `load` opens. Repeating it is harmless."""
    if _holds(out, store):
        return
    require_vacant(out)
    with staged(out) as draft:
        for path in store.manifest.files:
            if store.sealed or path.startswith("public/"):
                target = draft / path.removeprefix("public/")
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(store.locate(path), target)
        shutil.copyfile(store.public / MANIFEST_FILE, draft / MANIFEST_FILE)


def _holds(folder: Path, store: PackStore) -> bool:
    try:
        held = PackStore.open(folder)
    except PackError:
        return False
    complete = held.sealed is not None or store.sealed is None
    return held.digest == store.digest and complete and not find_damage(held.files())


def _open(folder: Path, ref: PackRef, endpoint: str | None) -> PackStore:
    store = PackStore.open(folder)
    # Our server names a version's commit after its digest, which vouches for the manifest itself.
    if endpoint and folder.name != commit_of(store.digest, ref.closed):
        raise DamagedPackError(
            f"{folder / MANIFEST_FILE} does not match the digest that the server gives for {ref}. "
            "It was changed on the way: download the pack again."
        )
    if store.manifest.version != ref.version:
        raise PackError(f"{ref} holds {store.manifest.ref}: its tag points at another version.")
    return store


def commit_of(digest: str, closed: bool) -> str:
    """The 40 hex digits under which a Linkboard server serves a version."""
    return (hashlib.sha256(f"{digest}-closed".encode()).hexdigest() if closed else digest)[:40]


def _snapshot(ref: PackRef, endpoint: str | None) -> Path:
    place = endpoint or constants.ENDPOINT
    if endpoint:
        # Otherwise the library calls the Hub even though the pack comes from elsewhere.
        constants.HF_HUB_DISABLE_TELEMETRY = True
    # Two servers may each have a uci@1.
    cache = cache_folder() / "packs" / hashlib.sha256(place.encode()).hexdigest()[:16]
    try:
        return Path(
            snapshot_download(
                ref.repo_id,
                repo_type="dataset",
                revision=ref.revision,
                endpoint=endpoint,
                cache_dir=cache,
                # A user's Hub token goes to the Hub alone.
                token=False if endpoint else None,
            )
        )
    except (hub_errors.RepositoryNotFoundError, hub_errors.RevisionNotFoundError) as error:
        hint = "`linkboard list` shows those it has." if endpoint else "Check the name and version."
        hint = "Its version may not be closed yet." if ref.closed else hint
        raise PackError(f"{place} has no pack {ref}. {hint}") from error
    except hub_errors.HFValidationError as error:
        raise PackError(f"{ref} cannot name a repository: {error}") from error
    except (OSError, httpx2.HTTPError, ValueError) as error:
        if isinstance(error, OSError) and error.errno:
            raise  # a local fault, such as a full disk
        raise ServerError(
            f"Could not download {ref} from {place}: {_cause(error)}. Check the address and that "
            "the server is up, then run this again; finished files are kept.",
            "download_failed",
        ) from error


def _cause(error: Exception) -> str:
    """A Linkboard server's own words, or else the first line of the library's."""
    cause = error.__cause__ or error
    if isinstance(cause, httpx2.HTTPStatusError | hub_errors.HfHubHTTPError):
        with suppress(ValueError, KeyError, TypeError, httpx2.StreamError):
            return str(cause.response.json()["error"]["message"]).rstrip(".")
    return str(cause).partition("\n")[0].rstrip(".")
