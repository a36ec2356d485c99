"""Signing up, and looking after the team's token."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import InputError
from ..options import AsJson, Server
from ..output import note, print_result
from .connection import connect

if TYPE_CHECKING:
    from ...submissions.client import Client
    from ...submissions.schemas import Credentials

app = typer.Typer()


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
    client = connect(server)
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
    client = connect(server)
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


def _keep(client: "Client", credentials: "Credentials", as_json: bool) -> None:
    from ...submissions.credentials import keep_token

    # Shown first: if it cannot be kept, it must not be lost.
    print_result(credentials, f"The token of {credentials.name} is {credentials.token}", as_json)
    note(f"It is kept in {keep_token(client.server, credentials.token)} for later commands.")
    if os.environ.get("LINKBOARD_TOKEN"):
        note("LINKBOARD_TOKEN is set and takes precedence: unset it, or set it to this token.")
