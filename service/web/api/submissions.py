"""Sending predictions, and following them."""

from typing import IO

from flask import request
from pydantic import Field

from ....errors import InputError
from ....submissions.schemas import EntryChange, EntryDetails, Request, Submission
from ...domain.board.lookups import look_up
from ...domain.entry_changes import change_entry
from ...domain.uploads import accept
from ...domain.validation import attach_validation
from ...domain.versions import find_version
from ..context import allow_upload, boards, caller, services, uploading_team, viewer
from .routing import PACK, api_blueprint, heeds_token, needs_token

blueprint = api_blueprint("submissions", "Submissions")


class SecretKey(Request):
    key: str = Field("", max_length=100, description="From a private entry's secret link")


@blueprint.post(f"{PACK}/submissions")
@needs_token(blueprint)
@blueprint.input(EntryDetails, location="query", arg_name="details")
@blueprint.output(Submission, status_code=202)
def submit(name: str, version: int, details: EntryDetails) -> Submission:
    """Submit test predictions

    The body is the file itself. The same file for the same method returns the same submission.
    """
    token = caller()
    pack = find_version(services(), name, version)
    team_id = uploading_team(token)
    row = accept(services(), pack, team_id, details, *_body())
    return look_up(services(), boards(), row.id, token)[0]


@blueprint.get("/submissions/<submission_id>")
@heeds_token(blueprint)
@blueprint.input(SecretKey, location="query", arg_name="link")
@blueprint.output(Submission)
def read_submission(submission_id: str, link: SecretKey) -> Submission:
    """Read a submission's status, and its report or error

    One that is not public needs its team's token, or the key of its secret link.
    """
    return look_up(services(), boards(), submission_id, viewer(), link.key)[0]


@blueprint.patch("/submissions/<submission_id>")
@needs_token(blueprint)
@blueprint.input(EntryChange, arg_name="change")
@blueprint.output(Submission)
def change_submission(submission_id: str, change: EntryChange) -> Submission:
    """Publish, withdraw, describe, pick, anonymise or share one of your team's entries"""
    change_entry(services(), submission_id, caller(), change)
    return look_up(services(), boards(), submission_id, caller())[0]


@blueprint.put("/submissions/<submission_id>/validation")
@needs_token(blueprint)
@blueprint.output(Submission, status_code=202)
def add_validation(submission_id: str) -> Submission:
    """Give an entry its validation predictions

    The body is the file itself. It replaces any earlier one, and uses no quota.
    """
    uploading_team(token := caller())
    attach_validation(services(), submission_id, token, *_body())
    return look_up(services(), boards(), submission_id, token)[0]


def _body() -> tuple[IO[bytes], int]:
    if request.mimetype == "multipart/form-data":
        raise InputError(
            "Send the file itself as the body, not a form. With curl: --data-binary @FILE."
        )
    allow_upload()
    return request.stream, request.content_length or 0
