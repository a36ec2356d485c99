"""Opening a server's home from a command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...packs.extras import require_extra
from ..output import say, showing_progress

if TYPE_CHECKING:
    from ...service.infra.services import Services


def open_services(home: Path | None, create: bool = False, **settings: Any) -> "Services":
    require_extra("server", "Hosting")
    from ...service.infra.services import Services
    from ...service.infra.settings import Settings

    return (Services if create else Services.existing)(Settings.read(home=home, **settings))


def announce_added(services: "Services", folder: Path, quiet: bool) -> dict[str, Any]:
    from ...service.domain.versions import add_pack

    with showing_progress() as progress:
        row, outcome = add_pack(services, folder, progress)
    texts = {
        "added": f"Added {row.ref}, and queued its baselines for the workers.",
        "repaired": f"Put back what was damaged or missing of {row.ref}. `linkboard admin "
        "rescore` scores the submissions that failed meanwhile.",
        "unchanged": f"{row.ref} is there already, and whole.",
    }
    if not quiet:
        say(texts[outcome])
    return {
        "pack": row.ref,
        "digest": row.digest,
        "added": outcome == "added",
        "repaired": outcome == "repaired",
    }
