"""What the API's blueprints share."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from apiflask import APIBlueprint
from flask import current_app, request

from ....errors import InputError
from ....submissions.schemas import ErrorReply
from ...domain.build_requests import BuildRequest
from ..context import caller, require_admin

PACK = "/packs/<name>/<int:version>"
BEARER = "BearerAuth"
_BINARY = {"schema": {"type": "string", "format": "binary"}}
View = Callable[..., Any]


def api_blueprint(name: str, tag: str) -> APIBlueprint:
    blueprint = APIBlueprint(name, __name__, url_prefix="/api/v1", tag=tag)
    blueprint.before_request(_refuse_unread_query)
    return blueprint


def _refuse_unread_query() -> None:
    """A route with a query model refuses unknown fields by itself. One without would pass them."""
    if request.args and request.url_rule:
        path = re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", request.url_rule.rule)
        method = "get" if request.method == "HEAD" else request.method.lower()
        operation = current_app.spec["paths"].get(path, {}).get(method, {})  # type: ignore[attr-defined]
        if not any(p["in"] == "query" for p in operation.get("parameters", ())):
            raise InputError(
                f"This route takes no query, but got '{next(iter(request.args))[:40]}'. "
                "Leave it out; /docs lists what each route takes."
            )


def needs_token(blueprint: APIBlueprint, admin: bool = False) -> Callable[[View], View]:
    """Check the token before any input, and say so in the OpenAPI document."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(**arguments: Any) -> Any:
            (require_admin if admin else caller)()
            return view(**arguments)

        return blueprint.doc(security=BEARER)(checked)

    return decorate


def heeds_token(blueprint: APIBlueprint) -> Callable[[View], View]:
    """Say in the OpenAPI document that a token is not needed, but may show more."""
    return blueprint.doc(security=[{}, {BEARER: []}])


def text_reply(description: str, *media_types: str) -> dict[int | str, Any]:
    """How the OpenAPI document describes a reply that is not JSON."""
    return {200: {"description": description, "content": {media: {} for media in media_types}}}


def complete_spec(spec: Any) -> Any:
    """Add what APIFlask cannot see: the one error shape, and bodies that are files."""
    error_schema = ErrorReply.model_json_schema(ref_template="#/components/schemas/{model}")
    spec["components"]["schemas"] |= error_schema.pop("$defs")
    error = {"description": "A refusal", "content": {"application/json": {"schema": error_schema}}}
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            replies = {
                code: reply for code, reply in operation["responses"].items() if int(code) < 400
            }
            operation["responses"] = replies | {"4XX": error, "5XX": error}
        if path.endswith("/submissions"):
            operations["post"]["requestBody"] = {
                "required": True,
                "content": {"application/octet-stream": _BINARY},
            }
    bodies = {
        "application/json": {"schema": BuildRequest.model_json_schema()},
        "application/x-tar": _BINARY,
    }
    spec["paths"]["/api/v1/packs"]["post"]["requestBody"] = {"required": True, "content": bodies}
    for name in ("HTTPError", "ValidationError"):
        spec["components"]["schemas"].pop(name, None)
    return spec
