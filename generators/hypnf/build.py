"""From a spec to a pack."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...packs.load import load
from ...packs.manifest import Openness, Provenance
from ...packs.pack import Pack
from ...packs.pairs import pair_keys
from ...packs.parallel import ordered_map
from ...packs.progress import Progress, silent
from ..identity import Identity
from ..seeds import Seed, settle_secrecy
from ..static.build import describe, write_static_pack
from ..static.links import link_task
from ..static.nodes import node_task
from ..static.task import GraphTask
from ..temporal.build import write_temporal_pack
from ..temporal.events import Events, TemporalOptions
from .model import Generators, HypNFGraph, draw_graph
from .spec import Spec

CREDIT = (
    "Generated with the HypNF model: Aliakbarisani et al., Hyperbolic Benchmarking Unveils Network "
    "Topology-Feature Relationship in GNN Performance, arXiv:2406.02772."
)


def identify(spec: Spec, version: int, seed: int | None, answers: Openness | None) -> Identity:
    """Settle a build's name, seed and secrecy, and refuse at once what cannot work."""
    temporal = spec.task == "temporal"
    chosen, openness = settle_secrecy(seed, answers or spec.answers, "hidden", temporal, None)
    provenance = Provenance(
        kind="hypnf", source="HypNF", licence="cc-by-4.0", credit=CREDIT, settings=spec.settings()
    )
    return Identity(spec.name, version, chosen, openness, provenance, spec.description)


def generate(
    spec: Spec,
    out: Path,
    *,
    version: int = 1,
    seed: int | None = None,
    answers: Openness | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Pack:
    identity = identify(spec, version, seed, answers)
    if spec.task == "temporal":
        _write_stream(spec, identity, out, progress)
    else:
        graphs = ordered_map(partial(_graph_task, spec, identity.seed), range(spec.graphs), threads)
        write_static_pack(out, identity, spec.task, graphs, spec.graphs, progress, list(spec.grid))
    return load(out, progress=progress)


def _draw(spec: Spec, seed: Seed, index: int) -> tuple[HypNFGraph, Generators]:
    # The task is part of the key: a graph shared between tasks would give away the other's answers.
    rng = partial(seed.generator, spec.task, index)
    return draw_graph(spec.cells[index // spec.realisations], rng), rng


def _graph_task(spec: Spec, seed: Seed, index: int) -> GraphTask:
    graph, rng = _draw(spec, seed, index)
    links = pair_keys(graph.edges[:, 0], graph.edges[:, 1])
    try:
        if spec.task == "node" and graph.labels is not None:
            task = node_task(links, graph.labels, spec.shares, rng)
            task.row["num_classes"] = graph.params.classes
        else:
            task = link_task(links, graph.num_nodes, spec.shares, rng)
    except InputError as error:
        raise InputError(f"With {graph.params.select(spec.grid)}: {error}") from error
    describe(task, graph.edges, graph.features, graph.labels, graph.params.nodes)
    cell, realisation = divmod(index, spec.realisations)
    task.row |= {"cell": cell, "realisation": realisation, **graph.params.select(spec.grid)}
    task.sealed_tables = _truth(graph)
    return task


def _truth(graph: HypNFGraph) -> dict[str, dict[str, Any]]:
    """What the oracle knows."""
    coordinates = {"theta": graph.theta, "kappa": graph.kappa}
    latent: dict[str, Any] = {"mu": [graph.mu]}
    if graph.labels is not None:
        coordinates["label"] = graph.labels.astype(np.int32)
        latent["centroids"] = [graph.centroids]
    return {"coordinates": coordinates, "latent": latent}


def _write_stream(spec: Spec, identity: Identity, out: Path, progress: Progress) -> None:
    graph, rng = _draw(spec, identity.seed, 0)
    assert graph.times is not None
    # Blocks are runs of consecutive events: in the order of ids, each would see only a few nodes.
    order = np.lexsort((rng("order").random(len(graph.times)), graph.times))
    events = Events(
        src=graph.edges[order, 0],
        dst=graph.edges[order, 1],
        time=graph.times,
        num_nodes=graph.num_nodes,
        directed=False,
        node_features=None if graph.features is None else graph.features.toarray(),
        tables={
            "graphs": {name: [value] for name, value in graph.params.select(spec.grid).items()}
        },
        sealed_tables=_truth(graph),
    )
    write_temporal_pack(out, identity, events, TemporalOptions(window=1), progress, list(spec.grid))
