"""Writes reference.md and settings.md from the code. `make docs` runs it."""

import inspect
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import typer
from flask import Flask
from pydantic import SecretStr

import linkboard
from linkboard.cli.main import app as command_line
from linkboard.service.infra.services import Services
from linkboard.service.infra.settings import Settings
from linkboard.service.web.app import create_app

NOTICE = "`make docs` writes this page from the code."
OTHER_VARIABLES = {
    "LINKBOARD_SERVER": "The server, unless `--server` or `server=` names one",
    "LINKBOARD_TOKEN": "A team's token; by default the one that `linkboard signup` or `login` kept",
    "LINKBOARD_CACHE": "The folder for downloads; by default the user's cache folder",
    "LINKBOARD_CONFIG": "The folder for kept tokens; by default the user's configuration folder",
    "LINKBOARD_CATALOGUE_URL": "A mirror of the Zenodo record's server, for `import NAME`",
    "LINKBOARD_TEST_DATA": "The real graphs that tests and benchmarks read; `../shared/data`",
}
ERRORS = """Every error is `{"error": {"code": "...", "message": "..."}}`, except that
malformed HTTP and a body over the upload limit are refused in plain text.

| Status | Codes |
|---|---|
| 400, 405, 413 | `bad_request`, `method_not_allowed`, `request_entity_too_large` |
| 401, 403, 404 | `unauthorised`, `forbidden`, `not_found` |
| 409 | `conflict`, `closed` |
| 422 | `invalid_input`, `invalid_predictions` |
| 429 | `rate_limited`, `quota_exceeded`; with `Retry-After` |
| 500, 503, 507 | `internal_error`, `unavailable`, `disk_full` |"""


def pages() -> dict[str, str]:
    sections = {"reference.md": reference(), "settings.md": settings()}
    return {name: "\n\n".join(parts) + "\n" for name, parts in sections.items()}


def reference() -> Iterator[str]:
    yield f"# Reference\n\n{NOTICE} [Settings](settings.md) have a page of their own."
    yield "## Commands"
    yield "A command exits with 0, with 1 after an error, or with 2 after a wrong argument."
    for name, command in commands():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        yield f"### `{' '.join([name, *map(spelling, arguments)])}`"
        yield inspect.cleandoc(command.help)
        yield table(["Argument", "Meaning", "Default"], map(describe_parameter, command.params))
    app = application()
    yield "## HTTP API"
    yield (
        "`/docs` on any server shows every field, and `/openapi.json` is the OpenAPI document. "
        "A token is sent as `Authorization: Bearer TOKEN`."
    )
    yield table(["Route", "Does", "Token", "Query"], api_routes(app))
    yield ERRORS
    yield "## Downloads\n\nThe Hub's read-only routes. `namespace` is `linkboard`."
    yield table(["Route", "Does"], routes(app, "hub"))
    yield "## Pages"
    yield table(
        ["Route", "Does"], routes(app, "pages", "suite", "entries", "account", "openid", "docs")
    )
    yield "## Python client\n\n" + inspect.cleandoc(linkboard.Client.__doc__ or "")
    yield table(["`linkboard.Client`", "Does"], client_methods())


def settings() -> Iterator[str]:
    yield f"# Settings\n\n{NOTICE} Each setting is an environment variable."
    yield "## Server and workers\n\nGive every process of one server the same values."
    yield table(
        ["Variable", "Meaning", "Default"],
        (
            (f"`LINKBOARD_{name.upper()}`", field.description, shown(field.default))
            for name, field in Settings.model_fields.items()
        ),
    )
    yield "## Everything else"
    yield table(["Variable", "Meaning"], ((f"`{k}`", v) for k, v in OTHER_VARIABLES.items()))
    yield (
        "`HF_ENDPOINT` and `HF_TOKEN` apply to `hf://` packs and to publishing. The usual `AWS_` "
        "variables apply to storage on S3, with `AWS_ENDPOINT_URL` for other providers."
    )


def commands(group: Any = None, prefix: str = "linkboard") -> Iterator[tuple[str, Any]]:
    for name, command in (group or typer.main.get_command(command_line)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    names = ", ".join(parameter.opts + parameter.secondary_opts)
    if parameter.is_flag:
        return names
    choices = "|".join(choices_of(parameter.type_descriptor.annotation))
    return f"{names} {parameter.metavar or choices or parameter.opts[0][2:].upper()}"


def choices_of(annotation: Any) -> list[str]:
    """The values of a `Literal`, also inside `| None`."""
    if isinstance(annotation, str):
        return [annotation]
    return [choice for part in get_args(annotation) for choice in choices_of(part)]


def describe_parameter(parameter: Any) -> tuple[str, str, str]:
    default = "required" if parameter.required else shown(parameter.default)
    return f"`{spelling(parameter)}`", parameter.help, default


def application() -> Flask:
    with tempfile.TemporaryDirectory() as home:
        return create_app(Services(Settings.model_construct(home=Path(home)), migrate=False))


def route_of(rule: Any) -> str:
    (method,) = rule.methods - {"HEAD", "OPTIONS"}
    return f"{method} " + re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule.rule)


def routes(app: Flask, *blueprints: str) -> Iterator[tuple[str, str | None]]:
    for rule in app.url_map.iter_rules():
        if rule.endpoint.partition(".")[0] in blueprints:
            yield f"`{route_of(rule)}`", app.view_functions[rule.endpoint].__doc__


def api_routes(app: Flask) -> Iterator[tuple[str, ...]]:
    for path, operations in app.test_client().get("/openapi.json").get_json()["paths"].items():
        for method, operation in operations.items():
            token = "admin" if "Hosting" in operation["tags"] else "team"
            query = [f"`{p['name']}`" for p in operation["parameters"] if p["in"] == "query"]
            security = operation.get("security", [])
            needed = "optional" if {} in security else token if security else ""
            yield f"`{method.upper()} {path}`", operation["summary"], needed, ", ".join(query)


def client_methods() -> Iterator[tuple[str, str]]:
    members = (vars(part).items() for part in reversed(linkboard.Client.__mro__))
    for name, method in chain.from_iterable(members):
        if not name.startswith("_"):
            parameters = list(inspect.signature(method).parameters.values())[1:]
            bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "progress"]
            yield f"`{name}{inspect.Signature(bare)}`", method.__doc__


def shown(default: object) -> str:
    value = default.get_secret_value() if isinstance(default, SecretStr) else default
    return "" if value is None or value is False or value == "" else f"`{value}`"


def table(header: Sequence[str], rows: Iterable[Sequence[str | None]]) -> str:
    lines = []
    for row in (header, ["---"] * len(header), *rows):
        if None in row:
            raise ValueError(f"{row[0]} has no description. Give it one in the code.")
        cells = (" ".join(str(cell).replace("|", "\\|").split()) for cell in row)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
