"""Putting damaged or lost files back, when their content arrives again."""

from sqlalchemy import select, update

from ...packs.manifest import MANIFEST_PATH
from ...packs.pack import Pack
from ...packs.progress import Progress, tracked
from ..infra.db.tables import PackRow, SubmissionRow
from ..infra.services import Services
from ..infra.storage import pack_key, plot_key, predictions_key
from .integrity import stored_sha256
from .job_queue import enqueue


def repair_pack(services: Services, row: PackRow, pack: Pack, progress: Progress) -> bool:
    """From a verified copy of the same pack. Whether anything had to be put back."""
    hashes = {path: entry.sha256 for path, entry in pack.manifest.files.items()}
    hashes[MANIFEST_PATH] = pack.digest
    repaired = False
    for path, sha256 in tracked(hashes.items(), "Checking stored files", len(hashes), progress):
        if stored_sha256(services, key := pack_key(row.digest, path)) != sha256:
            services.require_room((source := pack.store.locate(path)).stat().st_size)
            services.storage.put(key, source)
            repaired = True
    lost_plots = not all(services.storage.exists(plot_key(row.digest, name)) for name in row.plots)
    manifest = pack.store.locate(MANIFEST_PATH).read_bytes()
    changed = update(PackRow).where(PackRow.digest == row.digest, PackRow.manifest != manifest)
    with services.db.write() as session:
        if session.scalar(changed.values(manifest=manifest).returning(PackRow.digest)):
            repaired = True
        if lost_plots:
            enqueue(services, session, "plots", row.digest)
    return repaired or lost_plots


def repair_predictions(services: Services, upload: SubmissionRow) -> None:
    """From a stored upload, for the entries that its team made with the same file and method."""
    same = select(SubmissionRow.id).filter_by(
        team_id=upload.team_id, method=upload.method, sha256=upload.sha256
    )
    with services.db.read() as session:
        entries = session.scalars(same.where(SubmissionRow.status.in_(("scored", "failed")))).all()
    for key in map(predictions_key, entries):
        if stored_sha256(services, key) != upload.sha256:
            with services.storage.local(predictions_key(upload.id)) as path:
                services.storage.put(key, path)
