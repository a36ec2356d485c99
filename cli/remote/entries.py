"""Sending predictions, and looking after the entries that they become."""

from pathlib import Path
from typing import Annotated

import typer

from ...errors import InputError
from ..options import AsJson, PackName, Server
from ..output import print_json, showing_progress
from .connection import connect

app = typer.Typer()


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
    from ..views import show_submission

    client = connect(server)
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
    from ..views import show_submission, show_team

    visibility = "public" if publish else "withdrawn" if withdraw else None
    given = {"description": description, "paper": paper, "code": code, "visibility": visibility}
    changes = {name: value for name, value in given.items() if value is not None}
    if (publish and withdraw) or (changes and not submission_id):
        raise InputError("Give the entry's id, and at most one of --publish and --withdraw.")
    client = connect(server)
    if not submission_id:
        team = client.team()
        return print_json(team) if as_json else show_team(team)
    found = client.update(submission_id, **changes) if changes else client.submission(submission_id)
    if as_json:
        return print_json(found)
    show_submission(found, client.server)
