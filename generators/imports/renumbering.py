"""One imported pack's rows in the node ids of another, matched by the nodes' names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...packs.pack import Pack

_NODE_COLUMNS = ("node", "src", "dst")


class Renumbered:
    """`pack` in the ids of the table `nodes`. Rows with a node that it lacks are left out."""

    def __init__(self, pack: Pack, nodes: Mapping[str, Any], symmetric: bool) -> None:
        self._pack, self._symmetric = pack, symmetric
        own = pack.table("nodes")
        sided = "side" in own and "side" in nodes  # source 5 and destination 5 may differ
        ids = dict(zip(_labels(nodes, sided), nodes["node"], strict=True))
        self._ids = np.full(own["node"].max() + 1, -1)
        self._ids[own["node"]] = [ids.get(label, -1) for label in _labels(own, sided)]

    def table(self, name: str) -> pd.DataFrame:
        return self.rows(self._pack.table(name))

    def answers(self, split: str) -> pd.DataFrame:
        """With each row's query beside it."""
        return self.rows(self._pack.answers(split).merge(self._pack.queries(split), on="query_id"))

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        columns = [name for name in _NODE_COLUMNS if name in table]
        table = table.assign(**{name: self._ids[table[name]] for name in columns})
        table = table[(table[columns] >= 0).all(axis=1)]
        if self._symmetric and "src" in table:
            ends = table["src"], table["dst"]
            return table.assign(src=np.minimum(*ends), dst=np.maximum(*ends))
        return table


def _labels(nodes: Mapping[str, Any], sided: bool) -> list[Any]:
    names = list(nodes["name"])
    return list(zip(names, np.asarray(nodes["side"]), strict=True)) if sided else names
