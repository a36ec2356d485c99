"""The pages with forms: signing up and in, uploading, and managing an entry."""

from typing import Any

from apiflask import APIBlueprint
from flask import Response, make_response, redirect, render_template, request, url_for
from pydantic import ValidationError

from ....errors import InputError, explain
from ....submissions.formats import format_of
from ....submissions.schemas import Credentials, EntryChange, EntryDetails, SignUp
from ...domain.entries import change_entry, team_page
from ...domain.rate_limits import count_signup, count_upload
from ...domain.teams import authenticate, rotate, sign_up
from ...domain.uploads import accept
from ...domain.versions import find_version
from ...infra.db.tables import TokenRow
from ...infra.errors import Refusal, Unauthorised
from ..api.routing import PACK
from ..context import address, allow_upload, services, standings_of, team_of
from ..error_replies import reply_to
from .browse import pack_context
from .session import refuse_foreign_forms, remember, signed_in

blueprint = APIBlueprint("account", __name__, enable_openapi=False)
blueprint.before_request(refuse_foreign_forms)
_FORM_FAULTS = (Refusal, InputError, ValidationError)


@blueprint.get("/account")
def account(**context: Any) -> Response:
    """Sign-up and sign-in, or your team's submissions"""
    token = signed_in()
    team = team_page(services(), token.team_id, token) if token and token.team_id else None
    invited = services().settings.signup == "invited"
    page = render_template("account.html", team=team, invited=invited, onward=_onward(), **context)
    return make_response(page, {"Cache-Control": "no-store"})


@blueprint.post("/account/signup")
def signup() -> Response:
    """Sign up"""
    try:
        details = SignUp.model_validate(_fields())
        count_signup(services(), address())
        return _show_token(sign_up(services(), details))
    except _FORM_FAULTS as error:
        return _again(account(problem=_problem(error)), error)


@blueprint.post("/account/signin")
def signin() -> Response:
    """Sign in with a token"""
    token = request.form.get("token", "").strip()
    try:
        team_of(authenticate(services(), token))
    except Refusal as error:
        return _again(account(problem=str(error)), error)
    return remember(_go(_onward() or url_for(".account")), token)


@blueprint.post("/account/signout")
def signout() -> Response:
    """Sign out"""
    return remember(_go(url_for(".account")), None)


@blueprint.post("/account/rotate")
def rotate_token() -> Response:
    """Replace the token"""
    return _show_token(rotate(services(), _member()))


@blueprint.get(f"{PACK}/submit")
def upload_form(name: str, version: int, problem: str | None = None) -> Response:
    """The upload form"""
    standings = standings_of(name, version)
    page = render_template(
        "submit.html",
        **pack_context(standings),
        file_format=format_of(standings.pack.manifest, "test"),
        token=signed_in(),
        settings=services().settings,
        problem=problem,
    )
    return make_response(page)


@blueprint.post(f"{PACK}/submit")
def upload(name: str, version: int) -> Response:
    """Upload a prediction file"""
    allow_upload()
    try:
        team_id = team_of(_member())
        details = EntryDetails.model_validate(_fields())
        if not (file := request.files.get("file")):
            raise InputError("Choose the prediction file to upload.")
        count_upload(services(), address(), team_id)
        pack = find_version(services(), name, version)
        row = accept(services(), pack, team_id, details, file.stream, request.content_length or 0)
    except _FORM_FAULTS as error:
        return _again(upload_form(name, version, _problem(error)), error)
    return _go(url_for("pages.submission", submission_id=row.id))


@blueprint.post("/submissions/<submission_id>")
def change(submission_id: str) -> Response:
    """Publish, withdraw or describe an entry"""
    change_entry(services(), submission_id, _member(), EntryChange.model_validate(_fields()))
    return _go(url_for("pages.submission", submission_id=submission_id))


def _fields() -> dict[str, str]:
    """The form, less `pack`, which only says where to go next."""
    return {name: value for name, value in request.form.items() if name != "pack"}


def _member() -> TokenRow:
    if (token := signed_in()) is None:
        raise Unauthorised("You are not signed in. Sign in on the account page, then try again.")
    return token


def _show_token(credentials: Credentials) -> Response:
    page = render_template("token.html", credentials=credentials, onward=_onward())
    return remember(make_response(page, {"Cache-Control": "no-store"}), credentials.token)


def _onward() -> str | None:
    """The upload page to go back to. Only a pack's name is taken, so it stays on this site."""
    name, _, version = request.values.get("pack", "").partition("@")
    if name and version.isdecimal() and len(version) < 8:
        return url_for(".upload_form", name=name, version=int(version))
    return None


def _go(url: str) -> Response:
    return make_response(redirect(url, 303))


def _problem(error: Exception) -> str:
    return explain(error) if isinstance(error, ValidationError) else str(error)


def _again(form: Response, error: Exception) -> Response:
    """The form with what was typed still in it, under the error's status and headers."""
    refusal = reply_to(error)
    refusal.set_data(form.get_data())
    return refusal
