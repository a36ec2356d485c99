"""HypNF graphs that evolve over snapshots, as packs of streams."""

from pathlib import Path

import numpy as np

from ...packs.progress import Progress
from ..identity import Identity
from ..temporal.build import write_temporal_pack
from ..temporal.events import Events, TemporalOptions
from .build import draw_from, oracle_tables
from .spec import Spec


def generate_temporal(
    spec: Spec, out: Path, identity: Identity, threads: int | None, progress: Progress
) -> None:
    graph, rng = draw_from(spec, identity.seed, 0)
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
        sealed_tables=oracle_tables(graph),
    )
    write_temporal_pack(out, identity, events, TemporalOptions(window=1), progress, list(spec.grid))
