"""What templates can call, and the API's own page."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import flask_swagger_ui
from flask import Flask, Response, render_template, request, send_from_directory, url_for

from ...packs import facts
from ..board.listing import is_web_link
from ..board.regions import PARAMETER_NAMES
from ..context import site_url
from .charts import Scale

STATIC_COPY = "linkboard.static_copy"
"""Set in the WSGI environment by `admin export`, whose pages leave out what needs a server."""

_SWAGGER = Path(flask_swagger_ui.__file__).with_name("dist")


def install(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals |= {
        "METRICS": facts.METRICS,
        "MODEL_RULE": facts.MODEL_RULE,
        "PARAMETER_NAMES": PARAMETER_NAMES,
        "TASKS": facts.TASKS,
        "TRACKS": facts.TRACKS,
        "Scale": Scale,
        "headline_name": facts.headline_name,
        "live": lambda: not request.environ.get(STATIC_COPY),
        "pack_url": _pack_url,
        "site_url": site_url,
    }
    app.jinja_env.filters |= {"score": _score, "signed": _signed, "p_value": _p_value, "day": _day}
    app.jinja_env.tests["web_link"] = is_web_link
    app.add_url_rule("/docs", "docs", _api_docs)
    app.add_url_rule("/docs/<name>", "docs_asset", lambda name: send_from_directory(_SWAGGER, name))
    for endpoint in ("docs", "docs_asset"):
        app.view_functions[endpoint]._spec = {"hide": True}  # type: ignore[attr-defined]


def _api_docs() -> Response:
    # Swagger UI styles its elements inline.
    policy = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'"
    return Response(render_template("docs.html"), headers={"Content-Security-Policy": policy})


def _pack_url(endpoint: str, pack: Any, **values: Any) -> str:
    return url_for(endpoint, name=pack.name, version=pack.version, **dict(sorted(values.items())))


def _score(value: float | None, digits: int = 4) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def _signed(value: float | None, digits: int = 4) -> str:
    return "–" if value is None else f"{value:+.{digits}f}".replace("-", "−")


def _p_value(value: float | None) -> str:
    return "–" if value is None else "< 0.0001" if value < 0.0001 else f"{value:.2g}"


def _day(moment: datetime | float) -> str:
    when = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    return f"{when:%Y-%m-%d}"
