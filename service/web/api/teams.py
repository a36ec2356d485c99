"""Teams and their tokens."""

from ....submissions.schemas import Credentials, SignUp, Team
from ...domain.entries import team_page
from ...domain.rate_limits import count_signup
from ...domain.teams import revoke, rotate, sign_up
from ..context import address, caller, services, team_of, viewer
from .routing import api_blueprint, heeds_token, needs_token

blueprint = api_blueprint("teams", "Teams")


@blueprint.post("/teams")
@blueprint.input(SignUp, arg_name="details")
@blueprint.output(Credentials, status_code=201)
def create_team(details: SignUp) -> Credentials:
    """Sign up, and get a token"""
    count_signup(services(), address())
    return sign_up(services(), details)


@blueprint.get("/teams/<team_id>")
@heeds_token(blueprint)
@blueprint.output(Team)
def read_team(team_id: str) -> Team:
    """Read a team's public entries"""
    return team_page(services(), team_id, viewer())


@blueprint.get("/team")
@needs_token(blueprint)
@blueprint.output(Team)
def read_own_team() -> Team:
    """Read your own team's submissions, private ones included"""
    token = caller()
    return team_page(services(), team_of(token), token)


@blueprint.post("/token/rotate")
@needs_token(blueprint)
@blueprint.output(Credentials)
def rotate_token() -> Credentials:
    """Replace the token that you call with"""
    return rotate(services(), caller())


@blueprint.delete("/token")
@needs_token(blueprint)
@blueprint.output({}, status_code=204)
def revoke_token() -> str:
    """Revoke the token that you call with"""
    revoke(services(), id=caller().id)
    return ""
