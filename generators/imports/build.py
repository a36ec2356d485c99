"""From a file, or a name in the catalogue, to a pack."""

import re
from pathlib import Path

from ...errors import InputError
from ...packs.atomic import require_vacant
from ...packs.load import load
from ...packs.manifest import Provenance
from ...packs.pack import Pack
from ...packs.progress import Progress, silent
from ...packs.refs import MAX_NAME_LENGTH
from ...packs.tasks import find_task
from ..identity import Identity
from ..seeds import settle_secrecy
from .catalogue import CATALOGUE, LICENCE, fetch_dataset
from .options import ImportOptions


def import_pack(
    source: str | Path, out: Path, options: ImportOptions, progress: Progress = silent
) -> tuple[Pack, list[str]]:
    """The new pack, and notes on how its files were understood."""
    require_vacant(out)
    path = Path(source)
    dataset = None if path.is_file() else CATALOGUE.get(str(source).lower())
    if not dataset and not path.is_file():
        raise InputError(
            f"There is no file {source}, and no dataset of that name. The catalogue has "
            f"{', '.join(CATALOGUE)}."
        )
    task = find_task(options.task)
    seed, answers = settle_secrecy(options.seed, options.answers, "open", task, 0)
    provenance = Provenance(
        kind="import",
        source=f"{dataset.archive}.zip" if dataset else path.name,
        licence=options.licence or (LICENCE if dataset else "unknown"),
        credit=options.credit or (dataset.credit if dataset else ""),
    )
    description = options.description or (dataset.description if dataset else "")
    identity = Identity(
        task,
        options.name or name_for(source),
        options.version,
        seed,
        answers,
        provenance,
        description,
    )
    if dataset:
        path = fetch_dataset(dataset, progress)
    progress(f"Reading {path.name}", 0, 1)
    notes = task.importer(path, out, identity, options, progress)
    return load(out, progress=progress), notes


def name_for(source: str | Path) -> str:
    """A pack name from a file's: `ml_uci.csv` gives `uci`."""
    stem = re.sub(r"^(ml_|out\.)", "", Path(source).name.lower()).split(".")[0]
    return "-".join(re.findall(r"[a-z0-9]+", stem[:MAX_NAME_LENGTH])) or "graph"
