"""A stream's visible events, and how many of them a query may know."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from ...packs.manifest import SPLITS, Manifest
from ...packs.pack import Pack
from ...packs.stream import read_past, step_bounds, visible_splits


@dataclass(frozen=True)
class EventHistory:
    manifest: Manifest
    src: np.ndarray
    dst: np.ndarray
    time: np.ndarray
    bounds: dict[str, np.ndarray]
    """For validation and test, where each step's events start, and where the last step ends."""
    trained: np.ndarray | None = None
    """Which of the events before validation a model may be fitted on, if not all."""

    @classmethod
    def of(cls, pack: Pack) -> "EventHistory":
        tables = {s: pack.store.read(f"events/{s}") for s in visible_splits(pack.store)[1:]}
        past, trained = read_past(pack.store)
        tables = {"train": past} | tables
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
        return cls(pack.manifest, src, dst, time, bounds, trained)

    def split_of(self, queries: pd.DataFrame) -> str:
        return self.manifest.split_of(int(queries["query_id"].iloc[0])) or "test"

    def known_at(self, queries: pd.DataFrame) -> np.ndarray:
        """For each query, the number of events before its step."""
        return self.bounds[self.split_of(queries)][queries["step"].to_numpy()]
