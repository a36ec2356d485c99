"""A researcher's commands, which talk to a server."""

import typer

from . import entries, packs, team

app = typer.Typer()
for commands in (packs, team, entries):
    app.add_typer(commands.app)
