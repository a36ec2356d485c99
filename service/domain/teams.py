"""Teams and tokens. A token is random, shown once, and stored only as a hash."""

import hashlib
import secrets
import time
import unicodedata
from typing import Literal

from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from ...submissions.schemas import Credentials, SignUp
from ..infra.db.tables import BASELINES_TEAM, TeamRow, TokenRow
from ..infra.errors import Conflict, Forbidden, NotFound, Unauthorised
from ..infra.services import Services

TokenKind = Literal["team", "admin", "invitation"]
TOKEN_PREFIX = "lb_"


def issue_token(session: Session, kind: TokenKind, team_id: str | None = None) -> str:
    token = TOKEN_PREFIX + secrets.token_hex(24)
    session.add(TokenRow(sha256=_hash(token), kind=kind, team_id=team_id))
    return token


def issue_for_host(services: Services, team: str | None, invitation: bool = False) -> str:
    """An admin token, an invitation, or a team's new token in place of all its others."""
    with services.db.write() as session:
        if team is None:
            return issue_token(session, "invitation" if invitation else "admin")
        team_id = _team_named(session, team).id
        _revoke(session, team_id=team_id)
        return issue_token(session, "team", team_id)


def authenticate(services: Services, token: str) -> TokenRow:
    with services.db.read() as session:
        row = session.scalar(select(TokenRow).filter_by(sha256=_hash(token), revoked_at=None))
    if row is None or row.kind == "invitation":
        raise Unauthorised(
            "This token is not valid here. It may be mistyped, revoked, or for another server. "
            "Sign up, or ask the host for a new one."
        )
    return row


def sign_up(services: Services, request: SignUp, by_host: bool = False) -> Credentials:
    needs_invitation = services.settings.signup == "invited" and not by_host
    invitation = _hash(request.invitation.strip())
    try:
        with services.db.write() as session:
            if needs_invitation and not _revoke(session, sha256=invitation, kind="invitation"):
                raise Forbidden(
                    "Sign-up here is by invitation, and this one is missing, wrong or already "
                    "used. Ask the host for one."
                )
            team = TeamRow(name=request.name, name_key=name_key(request.name))
            session.add(team)
            session.flush()
            token = issue_token(session, "team", team.id)
            return Credentials(id=team.id, name=team.name, token=token)
    except IntegrityError as error:
        raise Conflict(
            f"The team name '{request.name}' is taken. Choose another; if it is yours and the "
            "token is lost, the host can issue a new one."
        ) from error


def rotate(services: Services, old: TokenRow) -> Credentials:
    with services.db.write() as session:
        if not _revoke(session, id=old.id):
            raise Unauthorised("This token has just been replaced or revoked.")
        token = issue_token(session, "team" if old.team else "admin", old.team_id)
    return Credentials(
        id=old.team_id or "admin", name=old.team.name if old.team else "admin", token=token
    )


def revoke(services: Services, **which: str) -> int:
    """Revoke the live tokens with the given `id` or `team_id`, and say how many there were."""
    with services.db.write() as session:
        return _revoke(session, **which)


def live_tokens(services: Services) -> list[TokenRow]:
    live = select(TokenRow).filter_by(revoked_at=None).order_by(TokenRow.created_at)
    with services.db.read() as session:
        return list(session.scalars(live))


def _team_named(session: Session, name: str) -> TeamRow:
    team = session.scalar(select(TeamRow).filter_by(name_key=name_key(name)))
    if team is None or team.id == BASELINES_TEAM:
        raise NotFound(
            f"No team named '{name}' has signed up. `linkboard admin token --list` shows them."
        )
    return team


def name_key(name: str) -> str:
    """Names that differ only in case, width or invisible characters are one name."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(character for character in folded if unicodedata.category(character) != "Cf")


def _revoke(session: Session, **which: str) -> int:
    statement = update(TokenRow).filter_by(revoked_at=None, **which).values(revoked_at=time.time())
    return len(session.scalars(statement.returning(TokenRow.id)).all())


def _hash(token: str) -> str:
    # 192 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
