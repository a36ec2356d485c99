"""The commands for teams' tokens and entries."""

from typing import Annotated

import typer

from ...errors import InputError
from ..options import AsJson, Home
from ..output import print_json, print_result, print_table
from .home import open_services

app = typer.Typer()


@app.command()
def token(
    team: Annotated[
        str | None, typer.Option(help="Issue a token for this team, and revoke its others.")
    ] = None,
    invite: Annotated[
        bool, typer.Option("--invite", help="Issue an invitation, good for one sign-up.")
    ] = False,
    revoke: Annotated[
        str | None, typer.Option(metavar="ID", help="Revoke the token with this id.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List live tokens by id.")] = False,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Issue an admin token; or, with an option, manage the others."""
    if sum(map(bool, (team, invite, revoke, listing))) > 1:
        raise InputError("Choose one of --team, --invite, --revoke and --list.")
    services = open_services(home, create=not (team or revoke or listing))

    from ...service.domain import teams

    if listing:
        rows = [
            {"id": t.id, "kind": t.kind, "team": t.team and t.team.name}
            for t in teams.live_tokens(services)
        ]
        if as_json:
            return print_json({"tokens": rows})
        return print_table(["Id", "Kind", "Team"], [[*row.values()] for row in rows])
    if revoke:
        if not teams.revoke(services, id=revoke):
            raise InputError(
                "No live token has that id. `linkboard admin token --list` shows them."
            )
        return print_result({"revoked": revoke}, f"Revoked {revoke}.", as_json)
    issued = teams.issue_for_host(services, team, invite)
    print_result({"token": issued}, issued, as_json)


@app.command()
def hide(
    submission_id: Annotated[
        str, typer.Argument(metavar="ID", help="The entry's id, as the board shows it.")
    ],
    reason: Annotated[str, typer.Option(help="Why. The entry's team sees it.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Put the entry back.")] = False,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Take an entry off the board."""
    if bool(reason.strip()) == undo:
        raise InputError("Give either --reason TEXT or --undo.")
    services = open_services(home)
    from ...service.domain.entries import hide_entry

    hide_entry(services, submission_id, reason.strip() or None)
    text = f"{submission_id} is {'shown again' if undo else 'hidden'}."
    print_result({"id": submission_id, "hidden": not undo}, text, as_json)
