"""`linkboard admin`: a host's commands, run where the server's home or database is."""

import typer

from . import challenges, copies, jobs, lists, packs, teams
from .home import announce_added, logged, open_services

__all__ = ["announce_added", "app", "open_services"]

app = typer.Typer(
    no_args_is_help=True, help="Manage a server's packs, suites, jobs, teams and backups."
)
# `add` writes its own line of the log, since `generate` and `import` can add a pack too.
_UNLOGGED = ("add", "jobs", "teams", "entries", "log", "verify", "backup", "restore", "export")
for commands in (packs, challenges, jobs, teams, lists, copies):
    for command in commands.app.registered_commands:
        if command.callback and command.callback.__name__ not in _UNLOGGED:
            command.callback = logged(command.callback)
    app.add_typer(commands.app)
