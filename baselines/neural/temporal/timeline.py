"""A stream as the models read it. Every statistic here comes from the training events alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....packs.pack import Pack
from ....packs.stream import read_past_features, visible_splits
from ...streams.history import EventHistory
from .config import BATCH


@dataclass(frozen=True)
class Timeline:
    src: np.ndarray
    dst: np.ndarray
    time: np.ndarray
    num_nodes: int
    symmetric: bool
    bounds: dict[str, np.ndarray]
    """For each split, where each step's events start and where the last step ends."""
    edge_features: np.ndarray
    """With no columns where there are none; so too `node_features`."""
    node_features: np.ndarray
    in_training: "Timeline | None" = None
    """All that training may read, where a protocol reveals further events once it has ended."""

    @classmethod
    def of(cls, pack: Pack) -> "Timeline":
        history, splits = EventHistory.of(pack), visible_splits(pack.store)
        bounds, trained = dict(history.bounds), int(history.bounds["val"][0])
        strict = pack.manifest.protocol == "forecast"
        bounds["train"] = _training_steps(history.time[:trained], bounds["val"], strict)
        features = [read_past_features(pack.store), *map(pack.edge_features, splits[1:])]
        parts = [part for part in features if part is not None]
        edges = np.concatenate(parts) if parts else np.empty((len(history.time), 0), np.float32)
        nodes = pack.node_features()
        nodes = np.empty((pack.num_nodes, 0), np.float32) if nodes is None else nodes
        rows = slice(trained) if history.trained is None else np.flatnonzero(history.trained)
        whole = cls(
            history.src.astype(np.int64),
            history.dst.astype(np.int64),
            history.time,
            pack.num_nodes,
            pack.manifest.symmetric,
            bounds,
            _standardised(edges, edges[rows]),
            _standardised(nodes, nodes) / np.sqrt(max(nodes.shape[1], 1), dtype=np.float32),
        )
        if history.trained is None:
            return whole
        kept = {
            name: getattr(whole, name)[rows] for name in ("src", "dst", "time", "edge_features")
        }
        steps = {"train": _training_steps(kept["time"], bounds["val"], strict)}
        return replace(whole, in_training=replace(whole, **kept, bounds=steps))

    @property
    def trained(self) -> int:
        """The number of training events."""
        return int(self.bounds["train"][-1])

    @cached_property
    def span(self) -> float:
        return float(self.time[self.trained - 1] - self.time[0]) or 1.0

    @cached_property
    def tick(self) -> float:
        """The usual gap between distinct times."""
        gaps = np.diff(self.time[: self.trained])
        return float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0


def _training_steps(time: np.ndarray, validation: np.ndarray, strict: bool) -> np.ndarray:
    """Steps as long as validation's, so that a model trains on a past as stale as it will meet."""
    size = max(BATCH, int(np.diff(validation).mean())) if strict else BATCH
    starts = np.arange(0, len(time), size)
    if strict:
        starts = np.unique(np.searchsorted(time, time[starts]))  # never split a timestamp
    return np.append(starts, len(time))


def _standardised(features: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Without the columns that are constant in `sample`, as the published all-zero ones are."""
    varies = np.ptp(sample, axis=0) > 0
    sample = sample[:, varies]
    mean, deviation = sample.mean(axis=0, dtype=np.float64), sample.std(axis=0, dtype=np.float64)
    return (features[:, varies] - mean.astype(np.float32)) / deviation.astype(np.float32)
