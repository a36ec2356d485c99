"""The commands that copy a whole server: to restore it, or to outlive it."""

from pathlib import Path
from typing import Annotated

import typer

from ...packs.extras import require_extra
from ..options import AsJson, Home
from ..output import print_result, showing_progress
from .home import open_services

app = typer.Typer()


@app.command()
def backup(
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="A new tar file. It holds hidden answers: keep it private."
        ),
    ],
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Write the database and every file to one archive. The server may be running."""
    services = open_services(home)
    from ...service.domain.backup import back_up

    with showing_progress() as progress:
        files = back_up(services, out, progress)
    text = f"Wrote the database and {files:,} files to {out}."
    print_result({"path": str(out), "files": files}, text, as_json)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="What `admin backup` wrote.")],
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Restore a backup into a new home, or into the cluster that the settings name."""
    require_extra("server", "Hosting")
    from ...service.domain import backup as backups
    from ...service.infra.services import Services
    from ...service.infra.settings import Settings

    services = Services(Settings.read(home=home), migrate=False)
    with showing_progress() as progress:
        backups.restore(services, file, progress)
    print_result({"restored": str(file)}, f"Restored {file}.", as_json)


@app.command()
def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Write the public site and its packs as static files, which outlive the server."""
    services = open_services(home)
    from ...service.web.pages.static_copy import export_site

    with showing_progress() as progress:
        pages = export_site(services, out, progress)
    text = f"Wrote {pages:,} pages. Open {out / 'index.html'}."
    print_result({"path": str(out), "pages": pages}, text, as_json)
