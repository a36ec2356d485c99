"""The end of a pack version: closed in three steps, superseded, or removed."""

import time
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ...errors import InputError
from ..infra.db.tables import JobRow, PackRow, SubmissionRow
from ..infra.errors import Conflict
from ..infra.services import Services
from ..infra.storage import pack_key, plot_key
from .baselines import training_prefix
from .job_queue import UNFINISHED, mark_cancelled
from .suites.rules import all_plans
from .versions import queue_publishing, touch

Step = Literal["freeze", "reveal", "release", "close"]
"""`close` is the other three at once. None can be undone, and each can be repeated."""


def take_step(
    services: Services, packs: Sequence[PackRow], step: Step, names: bool = False
) -> list[PackRow]:
    """For all of `packs` or none. With `names`, a release includes an import's node names."""
    with services.db.write() as session:
        digests = sorted(pack.digest for pack in packs)
        rows = {key: session.get_one(PackRow, key, with_for_update=True) for key in digests}
        now = time.time()
        for row in rows.values():
            _require_ready(session, row, step, names)
            row.frozen_at, row.revision = row.frozen_at or now, row.revision + 1
            if step != "freeze":
                row.closed_at = row.closed_at or now
            if step in ("release", "close") and not row.released_at:
                row.released_at, row.names_released = now, names
                if row.hub_repo or services.settings.hub_namespace:
                    queue_publishing(services, session, row)
    return [rows[pack.digest] for pack in packs]


def as_if_revealed(row: PackRow) -> PackRow:
    """A copy for the host's eyes, whose standings are those that revealing will show."""
    if not row.frozen_at:
        raise Conflict(
            f"{row.ref} is not frozen, and until then nobody sees its private ranking. Run "
            f"`linkboard admin freeze {row.ref}`."
        )
    kept = {c.key: getattr(row, c.key) for c in PackRow.__table__.columns if c.key != "manifest"}
    return PackRow(**kept | {"closed_at": row.closed_at or time.time()})


def supersede(services: Services, old: PackRow, new: PackRow, reason: str) -> list[str]:
    """Stop uploads to `old`, whose board stays and points at `new`. Gives notes for the host."""
    if old.digest == new.digest or new.superseded_by or not new.visible:
        state = "the same version" if old.digest == new.digest else new.state
        raise InputError(
            f"{new.ref} cannot take the place of {old.ref}, as it is {state}. Name a version that "
            "people can see and use."
        )
    with services.db.write() as session:
        touch(session, old.digest, superseded_by=new.ref, superseded_reason=reason)
        return [
            f"The suite {plan.name} still lists {old.ref}. Put {new.ref} in its file, and run "
            "`linkboard admin suite` again."
            for plan in all_plans(session)
            if old.ref in plan.packs and new.ref not in plan.packs
        ]


def remove_pack(services: Services, row: PackRow, reason: str) -> list[str]:
    """Delete its files and stop its jobs. Its row stays, so that its name is never reused."""
    entries = select(SubmissionRow.id).filter_by(pack_digest=row.digest)
    about_it = (
        (JobRow.subject == row.digest)
        | JobRow.subject.startswith(training_prefix(row.digest))
        | JobRow.subject.in_(entries)
    )
    with services.db.write() as session:
        jobs = select(JobRow).where(about_it, JobRow.status.in_(UNFINISHED)).order_by(JobRow.id)
        for job in session.scalars(jobs.with_for_update()).all():
            mark_cancelled(session, job)
        touch(session, row.digest, removed_reason=reason, plots={})
    for path in services.manifest(row.digest).paths:
        services.storage.delete(pack_key(row.digest, path))
    for name in row.plots:
        services.storage.delete(plot_key(row.digest, name))
    return [f"Its copy on the Hub stays: delete {row.hub_repo} there."] if row.hub_repo else []


def waiting_entries(session: Session, row: PackRow) -> int:
    query = select(func.count()).where(
        SubmissionRow.pack_digest == row.digest, SubmissionRow.status.in_(("queued", "scoring"))
    )
    return session.scalar(query) or 0


def _require_ready(session: Session, row: PackRow, step: Step, names: bool) -> None:
    if not row.visible:
        raise Conflict(f"{row.ref} is {row.state}, so there is nothing to {step}.")
    if step == "reveal" and not row.frozen_at:
        raise Conflict(f"{row.ref} is not frozen. Run `linkboard admin freeze` first.")
    if step == "reveal" and not row.closed and (count := waiting_entries(session, row)):
        raise Conflict(
            f"{row.ref} has entries that are not scored yet ({count}), so its standings are not "
            "final. Wait for the workers: `linkboard admin jobs` shows their progress."
        )
    if step == "release" and not row.closed:
        raise Conflict(f"{row.ref} is not revealed. Run `linkboard admin reveal` first.")
    if names and row.released_at and not row.names_released:
        raise Conflict(
            f"{row.ref} was released without its node names, and a release never changes. Share "
            "sealed/nodes from the folder that `import` wrote instead."
        )
