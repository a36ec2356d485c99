"""The API's own page: Swagger UI, from this server's files."""

from pathlib import Path

import flask_swagger_ui
from apiflask import APIBlueprint
from flask import Response, render_template, send_from_directory

blueprint = APIBlueprint("docs", __name__, enable_openapi=False)
_SWAGGER = Path(flask_swagger_ui.__file__).with_name("dist")
# Swagger UI styles its elements inline.
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'"


@blueprint.get("/docs")
def page() -> Response:
    """The API, to read and to try"""
    return Response(render_template("docs.html"), headers={"Content-Security-Policy": _POLICY})


@blueprint.get("/docs/<any('swagger-ui.css', 'swagger-ui-bundle.js'):name>")
def asset(name: str) -> Response:
    """That page's style and script"""
    return send_from_directory(_SWAGGER, name)
