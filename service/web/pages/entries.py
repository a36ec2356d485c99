"""The pages' forms for uploading, and for managing an entry."""

from flask import Response, make_response, render_template, request, url_for

from ....errors import InputError
from ....submissions.formats import format_of
from ....submissions.schemas import EntryChange, EntryDetails
from ...domain.entry_changes import change_entry
from ...domain.uploads import accept
from ...domain.validation import attach_validation
from ...domain.versions import find_version
from ..api.routing import PACK
from ..context import allow_upload, services, standings_of, uploading_team
from .browse import pack_context
from .forms import FORM_FAULTS, again, form_blueprint, form_fields, go, problem_of
from .session import require_member, signed_in

blueprint = form_blueprint("entries")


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
        team_id = uploading_team(member := require_member())
        details = EntryDetails.model_validate(form_fields())
        if not (file := request.files.get("file")):
            raise InputError("Choose the prediction file to upload.")
        pack = find_version(services(), name, version)
        row = accept(services(), pack, team_id, details, file.stream, request.content_length or 0)
        if extra := request.files.get("validation"):
            attach_validation(services(), row.id, member, extra.stream, request.content_length or 0)
    except FORM_FAULTS as error:
        return again(upload_form(name, version, problem_of(error)), error)
    return go(url_for("pages.submission", submission_id=row.id))


@blueprint.post("/submissions/<submission_id>")
def change(submission_id: str) -> Response:
    """Publish, withdraw, describe, pick, anonymise or share an entry"""
    member = require_member()
    change_entry(services(), submission_id, member, EntryChange.model_validate(form_fields()))
    return go(url_for("pages.submission", submission_id=submission_id))


@blueprint.post("/submissions/<submission_id>/validation")
def add_validation(submission_id: str) -> Response:
    """Give an entry its validation predictions"""
    allow_upload()
    uploading_team(member := require_member())
    if not (file := request.files.get("validation")):
        raise InputError("Choose the file of validation predictions to upload.")
    attach_validation(services(), submission_id, member, file.stream, request.content_length or 0)
    return go(url_for("pages.submission", submission_id=submission_id))
