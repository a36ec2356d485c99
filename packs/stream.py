"""The events of a temporal pack, whole or step by step."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from .store import PackStore, to_frame

VISIBLE_SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Step:
    index: int
    queries: pd.DataFrame
    """Predict these first."""
    events: pd.DataFrame
    """Then learn from these."""
    edge_features: np.ndarray | None = None


def read_events(store: PackStore, split: str | None) -> pd.DataFrame:
    if split in VISIBLE_SPLITS:
        return to_frame(store.read(f"events/{split}"))
    if split is not None:
        raise InputError(f"There is no split '{split}' with events. Use 'train', 'val' or 'test'.")
    # The paper protocol withholds some nodes' events from training; they still happened.
    parts = [
        to_frame(store.read(f"events/{name}", ["event", "src", "dst", "time"])).assign(split=name)
        for name in (*VISIBLE_SPLITS, "withheld")
        if store.has(f"events/{name}")
    ]
    return pd.concat(parts).sort_values("event", ignore_index=True)


def read_vectors(store: PackStore, table: str) -> np.ndarray | None:
    if not store.has(table):
        return None
    column = store.read(table)["values"]
    flat = np.concatenate([chunk.flatten().to_numpy() for chunk in column.chunks])
    return flat.reshape(len(column), -1)


def iterate_steps(store: PackStore, split: str) -> Iterator[Step]:
    events = read_events(store, split)
    features = read_vectors(store, f"edge_features/{split}")
    event_steps = events["step"].to_numpy()
    # A row group of queries holds whole steps, so a long split is never in memory at once.
    for group in store.row_groups(f"queries/{split}"):
        queries = to_frame(group)
        steps, starts = np.unique(queries["step"].to_numpy(), return_index=True)
        for step, start, stop in zip(steps, starts, [*starts[1:], len(queries)], strict=True):
            rows = slice(*np.searchsorted(event_steps, [step, step + 1]))
            yield Step(
                int(step),
                queries.iloc[start:stop],
                events.iloc[rows],
                None if features is None else features[rows],
            )
