"""Which of a pack's submissions stand on its board."""

from sqlalchemy import select
from sqlalchemy.orm import Session, defer, lazyload

from ....baselines.registry import ORACLE
from ...infra.db.tables import BASELINES_TEAM, PackRow, SubmissionRow
from ..teams import name_key


def listed_entries(session: Session, pack: PackRow) -> list[SubmissionRow]:
    """Baselines first, then oldest first. An entry hidden after closing still holds its place."""
    shown = SubmissionRow.hidden_at.is_(None) | (
        SubmissionRow.hidden_at > (pack.closed_at or float(2**62))
    )
    query = (
        select(SubmissionRow)
        .filter_by(pack_digest=pack.digest, status="scored", visibility="public")
        .where(shown)
        .options(
            defer(SubmissionRow.report),
            defer(SubmissionRow.final_report),
            lazyload(SubmissionRow.pack),
        )
        .order_by(SubmissionRow.team_id != BASELINES_TEAM, SubmissionRow.created_at)
    )
    return list(session.scalars(query))


def best_of_each_method(listed: list[SubmissionRow]) -> list[SubmissionRow]:
    """Always by the public score: after closing, that is what freezes the choice."""
    best: dict[tuple[str, str], SubmissionRow] = {}
    for entry in sorted(listed, key=lambda entry: -(entry.headline or 0)):
        best.setdefault((entry.team_id, name_key(entry.method)), entry)
    return [entry for entry in best.values() if not entry.hidden_at]


def is_oracle(entry: SubmissionRow) -> bool:
    return entry.team_id == BASELINES_TEAM and entry.method == ORACLE
