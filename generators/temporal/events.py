"""A stream of events, and the choices that turn it into a benchmark."""

import math
from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np

from ...errors import InputError, refuse_unknown
from ...packs.manifest import TimeProtocol

RANKING_NEGATIVES = 20
MAX_RANKING_NEGATIVES = 1000


@dataclass
class Events:
    """Sorted by time, with node ids from 0, and with src <= dst unless `directed`."""

    src: np.ndarray
    dst: np.ndarray
    time: np.ndarray
    num_nodes: int
    directed: bool = True
    bipartite: bool = False
    dated: bool = False
    """Whether times are known to be seconds since 1970."""
    edge_features: np.ndarray | None = None
    node_features: np.ndarray | None = None
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Further public tables, such as the nodes' names."""
    sealed_tables: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.time)

    @property
    def symmetric(self) -> bool:
        """Whether any node may stand at either end, which in a bipartite graph none may."""
        return not self.directed and not self.bipartite


@dataclass(frozen=True)
class TemporalOptions:
    protocol: TimeProtocol = "forecast"
    window: float | None = None
    """A forecast step's duration. By default it holds about 200 validation events."""
    ranking_negatives: int = RANKING_NEGATIVES

    def __post_init__(self) -> None:
        refuse_unknown([self.protocol], get_args(TimeProtocol), "protocol")
        if self.window is not None and (self.protocol == "paper" or not 0 < self.window < math.inf):
            raise InputError("window must be a positive duration, and needs the forecast protocol.")
        if not 1 <= self.ranking_negatives <= MAX_RANKING_NEGATIVES:
            raise InputError(f"negatives must be from 1 to {MAX_RANKING_NEGATIVES:,}.")
        if self.protocol == "paper" and self.ranking_negatives != RANKING_NEGATIVES:
            raise InputError("The paper protocol has no ranking track. Leave out --negatives.")

    @property
    def tracks(self) -> list[str]:
        ranking = ["ranking"] if self.protocol == "forecast" else []
        return ["random", "historical", "inductive", *ranking]
