"""From a file, or a name in the catalogue, to a pack."""

import hashlib
import re
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...packs.atomic import require_vacant
from ...packs.load import load
from ...packs.manifest import Provenance
from ...packs.pack import Pack
from ...packs.pairs import key_edges
from ...packs.progress import Progress, silent
from ...packs.refs import MAX_NAME_LENGTH
from ..identity import Identity
from ..seeds import settle_secrecy
from ..static.build import describe, write_static_pack
from ..static.links import link_task
from ..static.nodes import node_task
from ..static.task import LINK_SHARES, NODE_SHARES
from ..temporal.build import write_temporal_pack
from .catalogue import CATALOGUE, LICENCE, fetch_dataset
from .graphs import read_graph
from .options import ImportOptions
from .streams import read_events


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
    seed, answers = settle_secrecy(
        options.seed, options.answers, "open", options.task == "temporal", 0
    )
    provenance = Provenance(
        kind="import",
        source=f"{dataset.archive}.zip" if dataset else path.name,
        licence=options.licence or (LICENCE if dataset else "unknown"),
        credit=options.credit or (dataset.credit if dataset else ""),
    )
    description = options.description or (dataset.description if dataset else "")
    identity = Identity(
        options.name or name_for(source), options.version, seed, answers, provenance, description
    )
    if dataset:
        path = fetch_dataset(dataset, progress)
    progress(f"Reading {path.name}", 0, 1)
    importer = _import_stream if options.task == "temporal" else _import_graph
    notes = importer(path, out, identity, options, progress)
    return load(out, progress=progress), notes


def name_for(source: str | Path) -> str:
    """A pack name from a file's: `ml_uci.csv` gives `uci`."""
    stem = re.sub(r"^(ml_|out\.)", "", Path(source).name.lower()).split(".")[0]
    return "-".join(re.findall(r"[a-z0-9]+", stem[:MAX_NAME_LENGTH])) or "graph"


def _import_stream(
    path: Path, out: Path, identity: Identity, options: ImportOptions, progress: Progress
) -> list[str]:
    events, notes = read_events(path, options)
    progress(f"Reading {path.name}", 1, 1)
    content = _fingerprint(events.src, events.dst, events.time)
    identity = identity.with_settings(**vars(options.temporal), content=content)
    write_temporal_pack(out, identity, events, options.temporal, progress)
    return notes


def _import_graph(
    path: Path, out: Path, identity: Identity, options: ImportOptions, progress: Progress
) -> list[str]:
    graph, notes = read_graph(path, options.columns, options.features, options.labels)
    progress(f"Reading {path.name}", 1, 1)
    rng = partial(identity.seed.generator, options.task)
    if identity.hidden:
        graph = graph.shuffled(rng("ids"))
    shares = options.shares or (NODE_SHARES if options.task == "node" else LINK_SHARES)
    nodes = len(graph.names)
    if options.task == "node" and graph.labels is not None:
        task = node_task(graph.links, graph.labels, shares, rng)
        task.row["num_classes"] = len(graph.classes)
        task.tables["classes"] = {"label": np.arange(len(graph.classes)), "name": graph.classes}
    else:
        task = link_task(graph.links, nodes, shares, rng)
    describe(task, key_edges(graph.links), graph.features, graph.labels, nodes)
    names = task.sealed_tables if identity.hidden else task.tables
    names["nodes"] = {"node": np.arange(nodes), "name": graph.names}
    content = _fingerprint(graph.links)
    identity = identity.with_settings(task=options.task, split=shares, content=content)
    write_static_pack(out, identity, options.task, [task], 1, progress)
    return notes


def _fingerprint(*arrays: np.ndarray) -> str:
    """Of the graph and not of the file, so that one saved another way gives the same queries."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
