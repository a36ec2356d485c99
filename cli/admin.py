"""`linkboard admin`: a host's commands, run where the server's home or database is."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..packs.errors import InputError
from ..packs.extras import require_extra
from .options import AsJson, Home
from .output import print_json, print_result, print_table, say, showing_progress
from .training import ConfigName, Epochs, Runs, TrainingSeed

if TYPE_CHECKING:
    from ..service.db.tables import JobRow
    from ..service.host import Host

app = typer.Typer(
    no_args_is_help=True, help="Manage a server's packs, entries, tokens and backups."
)
Ref = Annotated[str, typer.Argument(metavar="NAME@VERSION", help="A pack on this server.")]
Wait = Annotated[
    bool, typer.Option(help="Wait for the work, and do it here if no worker is running.")
]


def open_host(home: Path | None, create: bool = False, **settings: Any) -> "Host":
    require_extra("server", "Hosting")
    from ..service.host import Host
    from ..service.settings import Settings

    return (Host if create else Host.existing)(Settings.read(home=home, **settings))


def announce_added(host: "Host", folder: Path, quiet: bool) -> dict[str, Any]:
    from ..service.versions import add_pack

    with showing_progress() as progress:
        row, new = add_pack(host, folder, progress)
    if not quiet:
        say(
            f"Added {row.ref}, and queued its baselines for the workers."
            if new
            else f"{row.ref} is there already."
        )
    return {"pack": row.ref, "digest": row.digest, "added": new}


@app.command()
def add(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="What `import` or `generate` wrote.")
    ],
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Add a pack, and queue its baselines. A running server shows it at once."""
    added = announce_added(open_host(home, create=True), folder, quiet=as_json)
    if as_json:
        print_json(added)


@app.command()
def publish(
    pack: Ref,
    namespace: Annotated[
        str | None,
        typer.Option(help="A Hub user or organisation. Default: LINKBOARD_HUB_NAMESPACE."),
    ] = None,
    wait: Wait = True,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Publish a version to the Hugging Face Hub. Running it again is safe."""
    host = open_host(home)
    from ..service.versions import find_ref, queue_publishing

    row = find_ref(host, pack)
    with host.db.write() as session:
        job = queue_publishing(host, session, row, namespace)
    _follow(host, [job], wait, as_json)


@app.command()
def baselines(
    pack: Ref,
    models: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MODEL]...", help="Default: every heuristic that suits the pack."),
    ] = None,
    neural: Annotated[
        bool, typer.Option("--neural", help="Without MODEL: every neural model that suits it.")
    ] = False,
    runs: Runs = 1,
    seed: TrainingSeed = 0,
    config: ConfigName = "default",
    epochs: Epochs = None,
    wait: Wait = False,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Queue reference baselines for a pack's board."""
    host = open_host(home)
    from ..baselines.training import Training
    from ..service.jobs.baselines import queue_baselines
    from ..service.versions import chosen_baselines, find_ref

    row = find_ref(host, pack)
    names = chosen_baselines(host, row, models or [], neural)
    with host.db.write() as session:
        jobs = queue_baselines(host, session, row, names, Training(runs, seed, config, epochs))
    _follow(host, jobs, wait, as_json)


@app.command()
def close(pack: Ref, home: Home = None, as_json: AsJson = False) -> None:
    """Close a version for good: end submissions, rank by the private part, release the answers."""
    host = open_host(home)
    from ..service.versions import close_version, find_ref, summary_of

    row = close_version(host, find_ref(host, pack))
    text = f"{row.ref} is closed. Anyone can now download {row.ref}-closed, which holds sealed/."
    print_result(summary_of(host, row), text, as_json)


@app.command()
def rescore(
    pack: Annotated[
        str | None, typer.Argument(metavar="[NAME@VERSION]", help="Default: every pack.")
    ] = None,
    wait: Wait = True,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Score the kept prediction files again, failed ones included."""
    host = open_host(home)
    from ..service.entries import queue_rescoring
    from ..service.versions import find_ref

    _follow(host, queue_rescoring(host, find_ref(host, pack) if pack else None), wait, as_json)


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
    host = open_host(home, create=not (team or revoke or listing))
    from ..service import accounts

    if listing:
        rows = [
            {"id": t.id, "kind": t.kind, "team": t.team and t.team.name}
            for t in accounts.live_tokens(host)
        ]
        if as_json:
            return print_json({"tokens": rows})
        return print_table(["Id", "Kind", "Team"], [[*row.values()] for row in rows])
    if revoke:
        if not accounts.revoke(host, id=revoke):
            raise InputError(
                "No live token has that id. `linkboard admin token --list` shows them."
            )
        return print_result({"revoked": revoke}, f"Revoked {revoke}.", as_json)
    issued = accounts.issue_for_host(host, team, invite)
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
    host = open_host(home)
    from ..service.entries import hide_entry

    hide_entry(host, submission_id, reason.strip() or None)
    text = f"{submission_id} is {'shown again' if undo else 'hidden'}."
    print_result({"id": submission_id, "hidden": not undo}, text, as_json)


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
    host = open_host(home)
    from ..service.backup import back_up

    with showing_progress() as progress:
        files = back_up(host, out, progress)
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
    from ..service import backup as backups
    from ..service.host import Host
    from ..service.settings import Settings

    host = Host(Settings.read(home=home), migrate=False)
    with showing_progress() as progress:
        backups.restore(host, file, progress)
    print_result({"restored": str(file)}, f"Restored {file}.", as_json)


@app.command()
def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Write the public site and its packs as static files, which outlive the server."""
    host = open_host(home)
    from ..service.pages.static_copy import export_site

    with showing_progress() as progress:
        pages = export_site(host, out, progress)
    text = f"Wrote {pages:,} pages. Open {out / 'index.html'}."
    print_result({"path": str(out), "pages": pages}, text, as_json)


def _follow(host: "Host", jobs: "list[JobRow]", wait: bool, as_json: bool) -> None:
    from ..service.jobs.waiting import finish_jobs

    count = f"{len(jobs):,} job{'s' * (len(jobs) != 1)}"
    if not wait:
        queued = {"queued": [job.id for job in jobs]}
        return print_result(queued, f"Queued {count} for the workers.", as_json)
    with showing_progress() as progress:
        states = finish_jobs(host, jobs, progress)
    details = "".join(
        f"\n  {name}: {value}" for state in states for name, value in (state.result or {}).items()
    )
    print_result({"jobs": states}, f"Done: {count}.{details}", as_json)
