"""Cutting a log at a time, so that nothing said of its past depends on what came after."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..identity import categories
from ..temporal.events import Events
from ..temporal.schedule import whole_if_possible

_NODE_TABLES = ("nodes", "coordinates")


def known_at(events: Events, cut: int) -> Events:
    """The log as it would be numbered if it ended at `cut`, and the later links among its nodes.

    Ids go by first appearance, since the order of names would tell who is who. Every table about
    the nodes is sealed.
    """
    src, dst = events.src[:cut], events.dst[:cut]
    sources, destinations = pd.unique(src), pd.unique(dst)
    imported = "nodes" in events.tables  # a generated graph is never bipartite, whatever it drew
    bipartite = imported and not np.isin(sources, destinations).any()
    both_ends = [sources, destinations] if bipartite else [np.column_stack([src, dst]).ravel()]
    old_ids = pd.unique(np.concatenate(both_ends))
    new_ids = np.full(events.num_nodes, -1)
    new_ids[old_ids] = np.arange(len(old_ids))
    tables = {
        name: _renumbered(columns, old_ids) if name in _NODE_TABLES else columns
        for name, columns in (events.tables | events.sealed_tables).items()
    }
    if bipartite:
        sides = np.arange(len(old_ids)) >= len(sources)
        tables["nodes"]["side"] = categories(sides, ("src", "dst"))
    features = events.edge_features
    unweighted = features is None or (features.shape[1] == 1 and (features[:cut] == 1).all())
    known = replace(
        events,
        src=new_ids[events.src],
        dst=new_ids[events.dst],
        num_nodes=len(old_ids),
        bipartite=bipartite,
        edge_features=None if unweighted else features,
        node_features=None if events.node_features is None else events.node_features[old_ids],
        tables={},
        sealed_tables=tables,
    )
    scored = (known.src >= 0) & (known.dst >= (len(sources) if bipartite else 0))
    return known.select(scored & (known.src < len(sources)) if bipartite else scored)


def past_of(events: Events, cut: int) -> Events:
    """A later time with a fraction must not turn the earlier ones into floats."""
    past = events.select(slice(cut))
    return replace(past, time=whole_if_possible(past.time))


def _renumbered(columns: dict[str, Any], old_ids: np.ndarray) -> dict[str, Any]:
    kept = {name: pa.array(values).take(old_ids) for name, values in columns.items()}
    return kept | ({"node": np.arange(len(old_ids))} if "node" in kept else {})
