"""Scoring kept files again, without changing a closed board or passing a quota."""

from collections.abc import Callable

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..infra.db.tables import BASELINES_TEAM, JobRow, PackRow, SubmissionRow, TeamRow
from ..infra.services import Services
from .integrity import unreadable_scores
from .job_queue import enqueue
from .quota import daily_quota, fits_in_hindsight
from .versions import all_versions


def queue_rescoring(
    services: Services, pack: PackRow | None, tell: Callable[[str], object] = lambda _: None
) -> list[JobRow]:
    """Each old score stands until its new one replaces it. `tell` hears what is left alone."""
    jobs = []
    for row in [pack] if pack else all_versions(services, upcoming=True):
        if row.closed:
            tell(f"{row.ref} is closed, so its scores stay as they are.")
            with services.db.write() as session:  # but what is damaged is computed again
                damaged = dict(unreadable_scores(session.connection(), row.digest))
                jobs += [enqueue(services, session, "rescore", entry) for entry in damaged]
            continue
        entries = select(SubmissionRow).filter_by(pack_digest=row.digest)
        entries = entries.order_by(SubmissionRow.created_at)
        with services.db.write() as session:
            scored = entries.filter_by(status="scored").with_only_columns(SubmissionRow.id)
            jobs += [
                enqueue(services, session, "rescore", e) for e in session.scalars(scored).all()
            ]
            carrying = scored.where(SubmissionRow.validation_sha256.is_not(None))
            jobs += [
                enqueue(services, session, "validate", e) for e in session.scalars(carrying).all()
            ]
            for entry in session.scalars(entries.filter_by(status="failed")).all():
                if obstacle := _obstacle(services, session, entry):
                    tell(f"Submission {entry.id} stays failed: {obstacle}.")
                else:  # from now on it counts against the quota
                    entry.status, entry.error = "queued", None
                    jobs.append(enqueue(services, session, "score", entry.id, entry.team_id))
    return jobs


def _obstacle(services: Services, session: Session, entry: SubmissionRow) -> str | None:
    session.get_one(TeamRow, entry.team_id, with_for_update={"key_share": True})
    fields = ("team_id", "pack_digest", "method", "sha256")
    same = select(SubmissionRow.id).filter_by(**{name: getattr(entry, name) for name in fields})
    if session.scalar(same.where(SubmissionRow.status != "failed").limit(1)):
        return "its team has sent the same file again"
    quota = entry.quota or daily_quota(services, entry.pack)
    if entry.team_id != BASELINES_TEAM and not fits_in_hindsight(session, entry, quota):
        return "its team has since used that day's quota on other files"
    return None
