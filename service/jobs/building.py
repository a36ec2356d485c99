"""The jobs that bring a new pack: from a spec, or from an uploaded archive."""

import tarfile
from pathlib import Path

from ...errors import InputError, LinkboardError
from ...packs.progress import Progress
from ..domain.job_queue import Claim, finishing
from ..domain.versions import add_pack, find_version, version_taken
from ..infra.errors import NotFound
from ..infra.services import Services

MAX_ARCHIVE_EXPANSION = 20  # a pack's tables are compressed already


def generate(services: Services, claim: Claim, progress: Progress) -> None:
    from ...generators.hypnf.build import generate as build
    from ...generators.hypnf.spec import Spec

    spec, options = Spec.parse(claim.payload["spec"]), claim.payload["options"]
    try:
        row = find_version(services, spec.name, options["version"])
    except NotFound:
        with services.workspace() as folder:
            build(spec, folder / "pack", **options, progress=progress)
            row, _ = add_pack(services, folder / "pack", progress)
    else:
        # Either an earlier attempt got this far, or the version was taken meanwhile.
        built = services.manifest(row.digest).provenance.settings
        if built.get("grid") != spec.grid or built.get("task") != spec.task.name:
            raise version_taken(services, spec.name, row.version)
    with finishing(services, claim, pack=row.ref, digest=row.digest):
        pass


def add(services: Services, claim: Claim, progress: Progress) -> None:
    """Register a pack that an admin uploaded as a tar archive."""
    key = claim.subject
    try:
        with services.storage.local(key) as archive, services.workspace() as folder:
            row, _ = add_pack(services, _unpack(services, archive, folder), progress)
    except LinkboardError:
        services.storage.delete(key)
        raise
    with finishing(services, claim, pack=row.ref, digest=row.digest):
        pass
    services.storage.delete(key)


def _unpack(services: Services, archive: Path, folder: Path) -> Path:
    room = MAX_ARCHIVE_EXPANSION * archive.stat().st_size
    try:
        with tarfile.open(archive) as tar:
            for member in (member for member in tar if member.isfile()):
                if (room := room - member.size - 512) < -(2**24):
                    raise InputError(
                        f"The archive expands to over {MAX_ARCHIVE_EXPANSION} times its "
                        "size, as no pack does."
                    )
                services.require_room(member.size)
                tar.extract(member, folder, filter="data")
    except (tarfile.TarError, EOFError) as error:
        raise InputError(
            f"The upload is not a whole tar archive ({error}). Make it with: tar -C DIR -cf "
            "pack.tar ."
        ) from error
    found = [*folder.glob("public/manifest.json"), *folder.glob("*/public/manifest.json")]
    if len(found) != 1:
        raise InputError("The archive must hold one pack, with its public/ and sealed/ folders.")
    return found[0].parent.parent
