"""A researcher's commands, which talk to a server."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..packs.errors import InputError
from .options import AsJson, PackName, Server
from .output import note, print_json, print_result, print_table, showing_progress

if TYPE_CHECKING:
    from ..submissions.client import Client
    from ..submissions.schemas import Credentials

app = typer.Typer()


def _client(server: str | None) -> "Client":
    from ..submissions.client import Client

    return Client(server)


@app.command("list")
def list_packs(server: Server = None, as_json: AsJson = False) -> None:
    """List a server's packs."""
    packs = _client(server).packs()
    if as_json:
        return print_json({"packs": packs})
    rows = [(p.ref, p.task, p.answers + ", closed" * p.closed, p.description) for p in packs]
    print_table(["Pack", "Task", "Answers", "Description"], rows)


@app.command()
def download(
    pack: PackName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Download and verify a pack. NAME@VERSION-closed brings a closed version's answers too."""
    from ..packs.download import copy_out
    from ..packs.load import load

    loaded = load(pack, server)  # the Hub's client shows its own progress
    copy_out(loaded.store, out)
    text = f"{loaded.ref} is verified and in {out} (digest {loaded.digest[:12]})."
    print_result({"pack": loaded.ref, "digest": loaded.digest, "path": str(out)}, text, as_json)


@app.command()
def signup(
    team: Annotated[str, typer.Argument(help="The name that the board will show.")],
    invitation: Annotated[
        str, typer.Option(help="From the host, where sign-up is by invitation.")
    ] = "",
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Create a team, and keep its token for later commands."""
    client = _client(server)
    _keep(client, client.signup(team, invitation), as_json)


@app.command()
def token(
    rotate: Annotated[
        bool, typer.Option("--rotate", help="Replace the token, and keep the new one.")
    ] = False,
    revoke: Annotated[
        bool, typer.Option("--revoke", help="End the token. Only the host can then issue another.")
    ] = False,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Show your team's token, for a browser or for curl; or replace or revoke it."""
    client = _client(server)
    if rotate and revoke:
        raise InputError("Choose one of --rotate and --revoke.")
    if rotate:
        return _keep(client, client.rotate_token(), as_json)
    team = client.team()
    if revoke:
        client.revoke_token()
        return print_result({"revoked": True}, f"The token of {team.name} is revoked.", as_json)
    kept = str(client.token)
    print_result({"id": team.id, "name": team.name, "token": kept}, kept, as_json)


@app.command()
def submit(
    pack: PackName,
    file: Annotated[
        Path, typer.Argument(help="Test predictions: CSV, TSV or Parquet, plain or gzipped.")
    ],
    method: Annotated[
        str, typer.Option(help="The model's name. The board shows each method's best entry.")
    ],
    description: Annotated[str, typer.Option(help="A few sentences on the method.")] = "",
    paper: Annotated[str, typer.Option(metavar="URL", help="A link to the paper.")] = "",
    code: Annotated[str, typer.Option(metavar="URL", help="A link to the code.")] = "",
    private: Annotated[
        bool, typer.Option("--private", help="Stay off the board until `entry ID --publish`.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the scores.")] = True,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Check a prediction file, upload it, and print its scores."""
    from .views import show_submission

    client = _client(server)
    with showing_progress() as progress:
        sent = client.submit(
            pack,
            file,
            method,
            description=description,
            paper=paper,
            code=code,
            private=private,
            wait=wait,
            progress=progress,
        )
    if as_json:
        return print_json(sent)
    show_submission(sent, client.server)


@app.command()
def entry(
    submission_id: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="Without it, your team's submissions are listed."),
    ] = None,
    publish: Annotated[
        bool, typer.Option("--publish", help="Put a private entry on the board.")
    ] = False,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Take the entry off the board for good.")
    ] = False,
    description: Annotated[str | None, typer.Option(help="A new description.")] = None,
    paper: Annotated[
        str | None, typer.Option(metavar="URL", help="A new link to the paper.")
    ] = None,
    code: Annotated[str | None, typer.Option(metavar="URL", help="A new link to the code.")] = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Show a submission, or change one of yours."""
    from .views import show_submission, show_team

    visibility = "public" if publish else "withdrawn" if withdraw else None
    given = {"description": description, "paper": paper, "code": code, "visibility": visibility}
    changes = {name: value for name, value in given.items() if value is not None}
    if (publish and withdraw) or (changes and not submission_id):
        raise InputError("Give the entry's id, and at most one of --publish and --withdraw.")
    client = _client(server)
    if not submission_id:
        team = client.team()
        return print_json(team) if as_json else show_team(team)
    found = client.update(submission_id, **changes) if changes else client.submission(submission_id)
    if as_json:
        return print_json(found)
    show_submission(found, client.server)


@app.command()
def board(
    pack: PackName,
    sort: Annotated[
        str, typer.Option(help="headline, or TRACK.METRIC such as historical.auroc.")
    ] = "headline",
    has_code: Annotated[
        bool, typer.Option("--has-code", help="Only entries that link to code.")
    ] = False,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="Only graphs with this generator parameter. Repeatable."
        ),
    ] = None,
    page: Annotated[
        int, typer.Option(min=1, help="Pages hold 50 entries, and every baseline.")
    ] = 1,
    export: Annotated[
        Literal["csv", "latex", "bibtex"] | None,
        typer.Option(help="Print the whole board, or its citation, for a paper."),
    ] = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Show a pack's leaderboard."""
    from .views import show_board

    client, region = _client(server), _region(where or [])
    if export:
        kind = {"latex": "tex", "bibtex": "bib"}.get(export, export)
        text = client.export(pack, kind, region, sort=sort, has_code=has_code)
        return print_result({export: text}, text.rstrip("\n"), as_json)
    found = client.leaderboard(pack, region, sort=sort, has_code=has_code, page=page)
    if as_json:
        return print_json(found)
    show_board(found)


def _region(conditions: list[str]) -> dict[str, float]:
    try:
        return {name.strip(): float(value) for name, value in (c.split("=") for c in conditions)}
    except ValueError as error:
        raise InputError(
            "--where takes a parameter and a number, such as --where mean_degree=3."
        ) from error


def _keep(client: "Client", credentials: "Credentials", as_json: bool) -> None:
    from ..submissions.credentials import keep_token

    # Shown first: if it cannot be kept, it must not be lost.
    print_result(credentials, f"The token of {credentials.name} is {credentials.token}", as_json)
    note(f"It is kept in {keep_token(client.server, credentials.token)} for later commands.")
    if os.environ.get("LINKBOARD_TOKEN"):
        note("LINKBOARD_TOKEN is set and takes precedence: unset it, or set it to this token.")
