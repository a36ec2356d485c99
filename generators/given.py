"""A split and negatives that come with the data, and so are not drawn."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..packs.pairs import pair_keys
from .sampling import NONE

HISTORY, TRAIN, VAL, TEST = -1, 0, 1, 2
"""The parts of a given split. History may be learned from, and is never scored."""
SCORED_PARTS = {"val": VAL, "test": TEST}
PART_NAMES = {TRAIN: "training", VAL: "validation", TEST: "test"}


@dataclass(frozen=True)
class OwnNegatives:
    """For each positive of a split, in order, the negatives that it is ranked among."""

    values: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray
    whole_pairs: bool = False
    """Whether `values` are pair keys, and not destinations for the positive's source."""

    @classmethod
    def of_matrix(cls, matrix: np.ndarray, whole_pairs: bool = False) -> "OwnNegatives":
        rows, width = matrix.shape
        return cls(matrix.ravel(), np.arange(rows) * width, np.full(rows, width), whole_pairs)

    @classmethod
    def of_runs(cls, values: np.ndarray, sizes: np.ndarray) -> "OwnNegatives":
        return cls(values, np.cumsum(sizes) - sizes, sizes)

    def for_positives(self, chosen: np.ndarray | slice) -> "OwnNegatives":
        return replace(self, starts=self.starts[chosen], sizes=self.sizes[chosen])

    def keys(self, src: np.ndarray) -> np.ndarray:
        """A row of pair keys for each positive, whose sources are `src`, padded with NONE."""
        columns = np.arange(self.sizes.max(initial=0))
        values = self.values.take(self.starts[:, None] + columns, mode="clip")
        keys = values if self.whole_pairs else pair_keys(src[:, None], values)
        keys[columns >= self.sizes[:, None]] = NONE
        return keys


@dataclass(frozen=True)
class HeldOutLinks:
    """One split of a static graph, as pair keys."""

    positives: np.ndarray
    negatives: OwnNegatives | np.ndarray | None = None
    """Each positive's own; or one list that they all share; or None, to have them drawn."""


def find_rows(table: list[np.ndarray], wanted: list[np.ndarray]) -> np.ndarray:
    """For each row of the columns `wanted`, the last row of `table` that equals it, or NONE."""
    codes = np.zeros(len(table[0]) + len(wanted[0]), np.int64)
    for columns in zip(table, wanted, strict=True):
        own, distinct = pd.factorize(np.concatenate(columns))
        codes = pd.factorize(codes * len(distinct) + own)[0]
    rows = np.full(len(codes), NONE)
    rows[codes[: len(table[0])]] = np.arange(len(table[0]))
    return rows[codes[len(table[0]) :]]
