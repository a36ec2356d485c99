"""Publishing a version to the Hub: one repository for a pack, and a tag for each version.

Every step looks at what is there before it writes, so any interruption is mended by running again.
A tag is made last, only for a commit that was read back whole, and is never moved.
"""

import hashlib
import logging
import time
from contextlib import ExitStack
from pathlib import Path

import httpx2
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, constants, get_session
from huggingface_hub import errors as hub_errors
from huggingface_hub.hf_api import RepoFile as ListedFile

from ....errors import PackError, ServerError
from ....packs.manifest import MANIFEST_FILE
from ....packs.progress import Progress, tracked
from ....packs.refs import revision_of
from ....packs.verify import describe_file
from ...infra.db.tables import PackRow
from ...infra.services import Services
from ..versions import all_versions
from .contents import RepoFile, repo_files

log = logging.getLogger("linkboard.hub")
_FILES_PER_COMMIT = 50
_TRIES = 6
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 300
_TIMEOUT = 120


class _Unsettled(Exception):
    """The repository is not as it was just written: a fault on the way, or another publisher."""


class Publisher:
    def __init__(self, services: Services, namespace: str, progress: Progress) -> None:
        settings = services.settings
        self._services, self._namespace, self._progress = services, namespace, progress
        self._api = HfApi(
            settings.hub_endpoint,
            settings.hub_token.get_secret_value() if settings.hub_token else None,
        )
        constants.HF_HUB_DISABLE_TELEMETRY = True  # it would call the default Hub, whichever is set
        get_session().timeout = httpx2.Timeout(_TIMEOUT)  # the client has none of its own

    def publish(self, row: PackRow) -> dict[str, str]:
        """What to record on the pack: its repository and commits."""
        repo = f"{self._namespace}/{row.name}"
        for attempt in range(_TRIES):
            try:
                return self._publish(row, repo)
            except (httpx2.HTTPError, OSError, RuntimeError, _Unsettled) as error:
                failure, pause = error, _pause_for(error, attempt, repo)
                log.warning("Publishing %s: %s", row.ref, str(error).splitlines()[0])
                if attempt + 1 < _TRIES:
                    time.sleep(pause)
        raise ServerError(
            f"Publishing {row.ref} to {repo} at {self._api.endpoint} keeps failing: {failure}. "
            "Check that address. Trying again later is safe."
        )

    def _publish(self, row: PackRow, repo: str) -> dict[str, str]:
        self._api.create_repo(repo, repo_type="dataset", exist_ok=True)
        record = {"hub_repo": repo, "hub_commit": self._tagged(row, repo, sealed=False)}
        if row.closed:
            record["hub_closed_commit"] = self._tagged(row, repo, sealed=True)
        # Closing an old version must not leave it on the main branch.
        newest = next(
            (other for other in all_versions(self._services, row.name) if other.hub_repo == repo),
            row,
        )
        if newest.version > row.version:
            sealed = bool(newest.hub_closed_commit)
            self._commit(newest, repo, repo_files(self._services, newest, sealed, repo))
        return record

    def _tagged(self, row: PackRow, repo: str, sealed: bool) -> str:
        tag = revision_of(row.version, sealed)
        files = repo_files(self._services, row, sealed, repo)
        tags = self._api.list_repo_refs(repo, repo_type="dataset").tags
        if tag not in {ref.name for ref in tags}:
            commit = self._commit(row, repo, files)
            if fault := self._fault_in(repo, commit, files):
                raise _Unsettled(f"reading {repo} back showed that {fault}")
            self._api.create_tag(repo, tag=tag, revision=commit, repo_type="dataset", exist_ok=True)
            if self._commit_at(repo, tag) == commit:
                return commit
        commit = self._commit_at(repo, tag)
        if fault := self._fault_in(repo, commit, files):
            raise PackError(
                f"{repo} already has a tag {tag} with other content ({fault}), and a tag is never "
                "moved. Publish to another namespace, or build the pack under a new version."
            )
        return commit

    def _commit(self, row: PackRow, repo: str, files: dict[str, RepoFile]) -> str:
        """Make the main branch hold exactly `files`, sending only what differs."""
        head = self._commit_at(repo, "main")
        listed = self._listing(repo, head)
        stale = [path for path in listed if path not in files]
        changed = [path for path, file in files.items() if not _is_same(listed.get(path), file)]
        # The manifest goes last, so that it never promises a file that is not there yet.
        paths = sorted([*stale, *changed], key=lambda path: path == MANIFEST_FILE)
        batches = [
            paths[start : start + _FILES_PER_COMMIT]
            for start in range(0, len(paths), _FILES_PER_COMMIT)
        ]
        for batch in tracked(batches, f"Uploading to {repo}", len(batches), self._progress):
            with ExitStack() as stack:
                operations = [self._operation(path, files.get(path), stack) for path in batch]
                head = self._api.create_commit(
                    repo,
                    operations,
                    commit_message=f"Publish {row.ref}",
                    repo_type="dataset",
                    parent_commit=head,
                ).oid
        return head

    def _operation(
        self, path: str, file: RepoFile | None, stack: ExitStack
    ) -> CommitOperationAdd | CommitOperationDelete:
        if file is None:
            return CommitOperationDelete(path)
        if isinstance(file.source, bytes):
            return CommitOperationAdd(path, file.source)
        return CommitOperationAdd(
            path, stack.enter_context(self._services.storage.local(file.source))
        )

    def _fault_in(self, repo: str, commit: str, files: dict[str, RepoFile]) -> str | None:
        """Download the pack's files again. The card and plots may differ between releases."""
        listed = self._listing(repo, commit)
        if extra := [path for path in listed if path.startswith("sealed/") and path not in files]:
            return f"{extra[0]} should not be there"
        stored = [path for path, file in files.items() if isinstance(file.source, str)]
        for path in tracked(reversed(stored), "Reading back", len(stored), self._progress):
            if path not in listed:
                return f"{path} is missing"
            with self._services.workspace() as folder:
                copy = self._api.hf_hub_download(
                    repo, path, repo_type="dataset", revision=commit, cache_dir=folder
                )
                if describe_file(Path(copy)).sha256 != files[path].sha256:
                    return f"{path} differs"
        return None

    def _commit_at(self, repo: str, revision: str) -> str:
        return str(self._api.dataset_info(repo, revision=revision).sha)

    def _listing(self, repo: str, commit: str) -> dict[str, ListedFile]:
        tree = self._api.list_repo_tree(repo, recursive=True, revision=commit, repo_type="dataset")
        return {e.path: e for e in tree if isinstance(e, ListedFile) and e.path != ".gitattributes"}


def _is_same(listed: ListedFile | None, file: RepoFile) -> bool:
    if listed and listed.lfs:
        return listed.lfs.sha256 == file.sha256
    if listed and isinstance(file.source, bytes):
        blob = b"blob %d\0%b" % (file.size, file.source)
        return listed.blob_id == hashlib.sha1(blob, usedforsecurity=False).hexdigest()
    return False  # a small file: the client itself drops it if it is unchanged


def _pause_for(error: BaseException, attempt: int, repo: str) -> float:
    """How long to wait before another try. Raises where no try can help."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, hub_errors.HfHubHTTPError):
        cause = cause.__cause__
    pause = _FIRST_PAUSE * 2**attempt
    if not isinstance(cause, hub_errors.HfHubHTTPError):
        return pause
    status, asked = cause.response.status_code, cause.response.headers.get("Retry-After", "")
    if status < 500 and status not in (408, 409, 412, 429):  # 412: another commit came first
        raise PackError(
            f"The Hub refused the work on {repo} with status {status}: "
            f"{str(cause.server_message or cause).rstrip('.')}. Set LINKBOARD_HUB_TOKEN, for the "
            "process that publishes, to a token that may write there."
        ) from error
    return min(max(pause, int(asked) if asked.isdigit() else 0), _LONGEST_PAUSE)
