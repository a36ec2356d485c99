"""`linkboard admin`: a host's commands, run where the server's home or database is."""

import typer

from . import copies, jobs, packs, teams
from .home import announce_added, open_services

__all__ = ["announce_added", "app", "open_services"]

app = typer.Typer(
    no_args_is_help=True, help="Manage a server's packs, jobs, entries, tokens and backups."
)
for commands in (packs, jobs, teams, copies):
    app.add_typer(commands.app)
