"""A stream's visible events, and how many of them a query may know."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from ...packs.manifest import SPLITS, Manifest
from ...packs.pack import Pack
from ...packs.stream import step_bounds, visible_splits


@dataclass(frozen=True)
class EventHistory:
    manifest: Manifest
    src: np.ndarray
    dst: np.ndarray
    time: np.ndarray
    bounds: dict[str, np.ndarray]
    """For validation and test, where each step's events start, and where the last step ends."""

    @classmethod
    def of(cls, pack: Pack) -> "EventHistory":
        tables = {split: pack.store.read(f"events/{split}") for split in visible_splits(pack.store)}
        bounds: dict[str, np.ndarray] = {}
        start = len(tables["train"])
        for split in SPLITS:
            own = (
                step_bounds(tables[split]["step"].to_numpy())
                if split in tables
                else np.zeros(2, int)
            )
            bounds[split], start = start + own, start + own[-1]
        events = pa.concat_tables(table.select(["src", "dst", "time"]) for table in tables.values())
        src, dst, time = (column.to_numpy() for column in events.columns)
        return cls(pack.manifest, src, dst, time, bounds)

    def split_of(self, queries: pd.DataFrame) -> str:
        return self.manifest.split_of(int(queries["query_id"].iloc[0])) or "test"

    def known_at(self, queries: pd.DataFrame) -> np.ndarray:
        """For each query, the number of events before its step."""
        return self.bounds[self.split_of(queries)][queries["step"].to_numpy()]
