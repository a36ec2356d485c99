"""A static graph from a file, as a link or node pack."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...packs.pairs import key_edges
from ...packs.progress import Progress
from ...packs.tasks.records import Shares
from ..identity import Identity, fingerprint
from ..seeds import Generators
from ..static.build import describe, write_static_pack
from ..static.drafts import GraphDraft
from ..static.links import hold_out_links
from ..static.nodes import hold_out_nodes
from .graphs import StaticGraph, read_graph
from .options import ImportOptions


def _import(
    hold_out: Callable[[StaticGraph, Shares, Generators], GraphDraft],
    path: Path,
    out: Path,
    identity: Identity,
    options: ImportOptions,
    progress: Progress,
) -> list[str]:
    graph, notes = read_graph(path, options.columns, options.features, options.labels)
    progress(f"Reading {path.name}", 1, 1)
    rng = partial(identity.seed.generator, options.task)
    if identity.hidden:
        graph = graph.shuffled(rng("ids"))
    shares, nodes = options.shares or identity.task.shares, len(graph.names)
    assert shares
    draft = hold_out(graph, shares, rng)
    describe(draft, key_edges(graph.links), graph.features, graph.labels, nodes)
    names = draft.sealed_tables if identity.hidden else draft.tables
    names["nodes"] = {"node": np.arange(nodes), "name": graph.names}
    content = fingerprint(graph.links)
    identity = identity.with_settings(task=options.task, split=shares, content=content)
    write_static_pack(out, identity, [draft], 1, progress)
    return notes


def _links(graph: StaticGraph, shares: Shares, rng: Generators) -> GraphDraft:
    return hold_out_links(graph.links, len(graph.names), shares, rng)


def _nodes(graph: StaticGraph, shares: Shares, rng: Generators) -> GraphDraft:
    if graph.labels is None:
        raise InputError("--task node needs --labels FILE, with the columns node and label.")
    draft = hold_out_nodes(graph.links, graph.labels, shares, rng)
    draft.row["num_classes"] = len(graph.classes)
    draft.tables["classes"] = {"label": np.arange(len(graph.classes)), "name": graph.classes}
    return draft


import_links = partial(_import, _links)
import_nodes = partial(_import, _nodes)
