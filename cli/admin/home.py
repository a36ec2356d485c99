"""Opening a server's home from a command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...packs.extras import require_extra
from ..output import say, showing_progress

if TYPE_CHECKING:
    from ...service.host import Host


def open_host(home: Path | None, create: bool = False, **settings: Any) -> "Host":
    require_extra("server", "Hosting")
    from ...service.host import Host
    from ...service.settings import Settings

    return (Host if create else Host.existing)(Settings.read(home=home, **settings))


def announce_added(host: "Host", folder: Path, quiet: bool) -> dict[str, Any]:
    from ...service.versions import add_pack

    with showing_progress() as progress:
        row, new = add_pack(host, folder, progress)
    if not quiet:
        say(
            f"Added {row.ref}, and queued its baselines for the workers."
            if new
            else f"{row.ref} is there already."
        )
    return {"pack": row.ref, "digest": row.digest, "added": new}
