"""A pack with the same past as another, and a different future."""

import hashlib

import numpy as np
import pyarrow as pa

from ..packs.pack import Pack
from ..packs.stream import VISIBLE_SPLITS


def twin_of(pack: Pack, split: str, step: int, rng: np.random.Generator) -> Pack:
    """From `step` of `split` on, every event is between other nodes and has other features.

    Later queries and the test answers change with them. Times, sizes and ids stay, and so do the
    validation answers, by which a model may choose its settings.
    """
    store, others = pack.store, _other_nodes(pack, rng)
    tables = {}
    for name in VISIBLE_SPLITS[VISIBLE_SPLITS.index(split) :]:
        first = step if name == split else 0
        if store.has(events := f"events/{name}"):
            table = store.read(events)
            future = table["step"].to_numpy() >= first
            tables[events] = _rewired(table, future, others, pack.manifest.symmetric)
            if store.has(features := f"edge_features/{name}"):
                order = np.arange(len(future))
                order[future] = np.roll(order[future], 1)
                tables[features] = store.read(features).take(order)
        queries = store.read(f"queries/{name}")
        steps = queries["step"].to_numpy()
        later = steps > step if name == split else steps >= 0
        tables[f"queries/{name}"] = _rewired(queries, later, others, pack.manifest.symmetric)
        if name == "test" and store.has("answers/test"):
            answers = store.read("answers/test")
            slots = answers["query_id"].to_numpy() - queries["query_id"][0].as_py()
            tables["answers/test"] = _rewired(answers, steps[slots] >= first, others, False)
    digest = hashlib.sha256(f"{pack.digest} {split} {step}".encode()).hexdigest()
    return Pack(store.replacing(tables, digest))


def _other_nodes(pack: Pack, rng: np.random.Generator) -> np.ndarray:
    """For each node another one, of its own side in a bipartite graph."""
    nodes = np.arange(pack.num_nodes)
    sources = pack.events()["src"].max() + 1 if pack.manifest.bipartite else 0
    others = nodes.copy()
    for side in np.split(nodes, [sources]):
        cycle = rng.permutation(side)
        others[cycle] = np.roll(cycle, 1)
    return others


def _rewired(table: pa.Table, rows: np.ndarray, others: np.ndarray, ordered: bool) -> pa.Table:
    ends = [name for name in ("src", "dst") if name in table.column_names]
    changed = {end: others[table[end].to_numpy()] for end in ends}
    if ordered and len(ends) == 2:
        changed = dict(zip(ends, np.sort([*changed.values()], axis=0), strict=True))
    if "label" in table.column_names:
        changed["label"] = 1 - table["label"].to_numpy()
    for name, values in changed.items():
        column = pa.array(np.where(rows, values, table[name].to_numpy()), table[name].type)
        table = table.set_column(table.column_names.index(name), name, column)
    return table
