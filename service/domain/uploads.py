"""Taking a prediction file. Once this returns, the file and its job survive any crash."""

import time
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...submissions.schemas import EntryDetails
from ..infra.db.tables import BASELINES_TEAM, PackRow, SubmissionRow, TeamRow, new_id
from ..infra.errors import Closed, Refusal, TooMany
from ..infra.services import Services
from ..infra.storage import predictions_key
from .job_queue import enqueue
from .repairs import repair_predictions

DAY = 86_400
_COUNTED = ("queued", "scoring", "scored")


def accept(
    services: Services,
    pack: PackRow,
    team_id: str,
    details: EntryDetails,
    body: IO[bytes],
    size: int,
) -> SubmissionRow:
    """The new submission or, if the team has sent this file for this method before, that one."""
    row = SubmissionRow(
        id=new_id(),
        pack_digest=pack.digest,
        team_id=team_id,
        visibility="private" if details.private else "public",
        **details.model_dump(exclude={"private"}),
    )
    key = predictions_key(row.id)
    row.sha256 = services.keep_upload(key, body, size)
    repair_predictions(services, row)
    try:
        with services.db.write() as session:
            accepted = _record(services, session, row)
    except Refusal:  # after any other error the commit may have gone through, so the file stays
        services.storage.delete(key)
        raise
    if accepted is not row:
        services.storage.delete(key)
    return accepted


def _record(services: Services, session: Session, row: SubmissionRow) -> SubmissionRow:
    # With the team locked, concurrent uploads meet the quota and each other one at a time.
    session.get_one(TeamRow, row.team_id, with_for_update={"key_share": True})
    pack = session.get_one(PackRow, row.pack_digest, with_for_update={"read": True})
    own = select(SubmissionRow).filter_by(team_id=row.team_id, pack_digest=row.pack_digest)
    same = own.filter_by(sha256=row.sha256, method=row.method)
    if earlier := session.scalar(
        same.where(SubmissionRow.status != "failed", SubmissionRow.visibility != "withdrawn")
    ):
        return earlier
    if row.team_id != BASELINES_TEAM:
        if pack.closed:
            raise Closed(
                f"{pack.ref} is closed and takes no more submissions. Its answers are public: "
                f"download {pack.ref}-closed and evaluate there, or submit to a later version."
            )
        now, quota = time.time(), services.settings.daily_quota
        recent = own.where(SubmissionRow.status.in_(_COUNTED), SubmissionRow.created_at > now - DAY)
        times = sorted(session.scalars(recent.with_only_columns(SubmissionRow.created_at)))
        if len(times) >= quota:
            raise TooMany(
                f"Your team has used its {quota} submissions to {pack.ref} for these 24 hours. "
                "The validation split can be scored locally without limit.",
                "quota_exceeded",
                times[-quota] + DAY - now,
            )
    session.add(row)
    enqueue(services, session, "score", row.id, row.team_id)
    return row
