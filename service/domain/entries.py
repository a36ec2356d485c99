"""Submissions once they are in: who may see them, and what their team or an admin may change."""

import time
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ...evaluation.blocks import BlockScores
from ...submissions.schemas import EntryChange, ErrorDetail, Flag, Submission, Team
from ..infra.db.tables import (
    BASELINES_TEAM,
    BlocksRow,
    JobRow,
    PackRow,
    SubmissionRow,
    TeamRow,
    TokenRow,
)
from ..infra.errors import Closed, Conflict, Forbidden, NotFound
from ..infra.services import Services
from .job_order import queue_position
from .job_queue import enqueue
from .members import describe_member, members_of
from .versions import touch

_LISTED = 200
_ERROR_CODES = {"rejected": "invalid_predictions", "failed": "scoring_failed"}


def find_entry(session: Session, submission_id: str, viewer: TokenRow | None) -> SubmissionRow:
    """To anyone but its team and admins, an entry that is not public does not exist."""
    row = session.get(SubmissionRow, submission_id) if submission_id.isalnum() else None
    if row is None or not (_is_public(row) or _is_insider(viewer, row.team_id)):
        raise NotFound(
            f"There is no submission {submission_id[:40]}, or it is not public. Check the id, and "
            "use the token of the team that sent it."
        )
    return row


def entry_fields(row: SubmissionRow) -> dict[str, Any]:
    """The fields of `EntryFacts`."""
    copied = ("id", "team_id", "method", "description", "paper", "code", "edgebank_correlation")
    return {name: getattr(row, name) for name in copied} | {
        "team": row.team.name,
        "baseline": row.team_id == BASELINES_TEAM,
        "submitted_at": datetime.fromtimestamp(int(row.created_at), UTC),
    }


def present(session: Session, row: SubmissionRow, flags: list[Flag] | None = None) -> Submission:
    code = _ERROR_CODES.get(row.status)
    return Submission(
        **entry_fields(row),
        flags=flags or [],
        pack=row.pack.ref,
        status=row.status,
        visibility="hidden" if row.hidden_at else row.visibility,
        hidden_reason=row.hidden_reason,
        queue_position=queue_position(session, row.id) if row.status == "queued" else None,
        report=row.report,
        final_report=row.final_report if row.pack.closed else None,
        error=ErrorDetail(code=code, message=row.error or "") if code else None,
    )


def block_scores(session: Session, submission_id: str, part: str) -> BlockScores:
    query = select(BlocksRow.content).filter_by(submission_id=submission_id, part=part)
    return BlockScores.from_bytes(session.scalars(query).one())


def team_page(services: Services, team_id: str, viewer: TokenRow | None) -> Team:
    with services.db.read() as session:
        team = session.get(TeamRow, team_id) if team_id.isalnum() else None
        if team is None:
            raise NotFound(f"There is no team with the id {team_id[:40]}.")
        query = select(SubmissionRow).filter_by(team_id=team_id)
        if not _is_insider(viewer, team_id):
            query = query.filter_by(visibility="public", hidden_at=None, status="scored")
        rows = session.scalars(query.order_by(SubmissionRow.created_at.desc()).limit(_LISTED))
        page = Team(id=team.id, name=team.name, submissions=[present(session, row) for row in rows])
        if _is_insider(viewer, team_id):
            page.members = [describe_member(member) for member in members_of(session, team_id)]
            page.contact, page.ban_reason = team.contact, team.ban_reason
        return page


def entry_counts(services: Services) -> dict[str, int]:
    """For each pack's digest, how many public scored submissions teams have made."""
    query = select(SubmissionRow.pack_digest, func.count()).where(
        SubmissionRow.team_id != BASELINES_TEAM
    )
    query = query.filter_by(status="scored", visibility="public", hidden_at=None)
    with services.db.read() as session:
        return dict(iter(session.execute(query.group_by(SubmissionRow.pack_digest))))


def change_entry(
    services: Services, submission_id: str, viewer: TokenRow, change: EntryChange
) -> None:
    with services.db.write() as session:
        row = find_entry(session, submission_id, viewer)
        if row.team_id != viewer.team_id:
            raise Forbidden("Only the team that sent a submission can change it.")
        session.refresh(row, ["visibility"], with_for_update=True)
        touch(session, row.pack_digest)  # also waits for a close that is under way
        session.refresh(row.pack)
        if change.visibility not in (None, row.visibility):
            if row.pack.closed:
                raise Closed(
                    f"{row.pack.ref} is closed and its entries are frozen, so that nobody can "
                    "choose among them after seeing the answers."
                )
            if row.visibility == "withdrawn":
                raise Conflict("A withdrawn entry stays withdrawn. Submit the file again instead.")
        for name, value in change.model_dump(exclude_none=True).items():
            setattr(row, name, value)


def hide_entry(services: Services, submission_id: str, reason: str | None) -> None:
    """Take an entry off the board, or with no reason put it back. Its team sees the reason."""
    with services.db.write() as session:
        row = find_entry(session, submission_id, TokenRow(kind="admin"))
        row.hidden_at = (row.hidden_at or time.time()) if reason else None
        row.hidden_reason = reason
        touch(session, row.pack_digest)


def queue_rescoring(services: Services, pack: PackRow | None) -> list[JobRow]:
    """Score kept files again. Each old score stands until its new one replaces it."""
    query = select(SubmissionRow.id).where(SubmissionRow.status.in_(("scored", "failed")))
    if pack:
        query = query.where(SubmissionRow.pack_digest == pack.digest)
    with services.db.write() as session:
        return [
            enqueue(services, session, "rescore", subject)
            for subject in session.scalars(query).all()
        ]


def _is_public(row: SubmissionRow) -> bool:
    return row.visibility == "public" and row.hidden_at is None


def _is_insider(viewer: TokenRow | None, team_id: str) -> bool:
    return viewer is not None and (viewer.kind == "admin" or viewer.team_id == team_id)
