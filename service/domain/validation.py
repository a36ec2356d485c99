"""An entry's validation predictions. Their answers are public, so they use no quota."""

from typing import IO

from ..infra.db.tables import TokenRow, new_id
from ..infra.errors import Conflict
from ..infra.services import Services
from ..infra.storage import validation_key
from .entry_changes import own_entry, require_unfrozen
from .job_queue import enqueue


def attach_validation(
    services: Services, submission_id: str, viewer: TokenRow, body: IO[bytes], size: int
) -> None:
    """Keep the file in place of any earlier one, and queue its scoring."""
    sha256 = services.keep_upload(incoming := f"incoming/{new_id()}", body, size)
    try:
        with services.db.write() as session:  # refuse before a file gets a lasting name
            entry = own_entry(session, submission_id, viewer)
            require_unfrozen(entry.pack)
            if entry.status in ("rejected", "failed") or entry.visibility == "withdrawn":
                raise Conflict(
                    f"Submission {entry.id} is rejected, failed or withdrawn. Submit its test "
                    "predictions again first."
                )
        with services.storage.local(incoming) as path:
            services.storage.put(validation_key(entry.id, sha256), path)
    finally:
        services.storage.delete(incoming)
    with services.db.write() as session:
        entry = own_entry(session, submission_id, viewer)
        earlier, entry.validation_sha256 = entry.validation_sha256, sha256
        entry.validation_report = entry.validation_error = None
        enqueue(services, session, "validate", entry.id, entry.team_id)
    if earlier not in (None, sha256):
        services.storage.delete(validation_key(entry.id, str(earlier)))
