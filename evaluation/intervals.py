"""Student t intervals and paired tests over blocks, by the design of the pack."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ..packs.pack import Pack

PERIODS = 5
LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """A mean over blocks. Each field has the shape of the values, less their last axis."""

    value: np.ndarray
    error: np.ndarray
    """The standard error; NaN with fewer than two independent units."""
    freedom: np.ndarray

    def bounds(self, lowest: float = 0.0) -> tuple[float | None, float | None]:
        if np.isnan(self.error):
            return None, None
        margin = special.stdtrit(self.freedom, (1 + LEVEL) / 2) * self.error
        return max(float(self.value - margin), lowest), min(float(self.value + margin), 1.0)

    def p_value(self) -> np.ndarray:
        """Two-sided, against a true mean of zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = np.where(self.value == 0, 0.0, np.abs(self.value) / self.error)
        return np.where(np.isnan(self.error), np.nan, 2 * special.stdtr(self.freedom, -statistic))


@dataclass(frozen=True)
class Design:
    """How a pack's blocks depend on one another."""

    stream: bool = False
    cells: np.ndarray | None = None
    """For a pack of several graphs, the cell of each, in ascending order."""

    @classmethod
    def of(cls, pack: Pack) -> "Design":
        if pack.manifest.graphs > 1:
            return cls(cells=pack.graph_table["cell"].to_numpy())
        return cls(stream=pack.manifest.blocks_follow_time)

    def subset(self, blocks: np.ndarray) -> "Design":
        return Design(self.stream, None if self.cells is None else self.cells[blocks])

    @cached_property
    def conservative(self) -> bool:
        """A cell with one graph has no variance of its own, so cells' differences are noise."""
        if self.cells is None:
            return False
        return bool(np.unique(self.cells, return_counts=True)[1].min() < 2)

    def estimate(self, values: np.ndarray) -> Estimate:
        """The mean of `values` along their last axis, leaving out blocks that have no value."""
        scorable = ~np.isnan(values).any(axis=tuple(range(values.ndim - 1)))
        if not scorable.all() and scorable.any():
            return self.subset(scorable).estimate(values[..., scorable])
        units = values
        if self.stream:  # neighbouring blocks are alike, and long runs of them much less so
            units = np.stack([run.mean(axis=-1) for run in periods(values)], axis=-1)
        return Estimate(values.mean(axis=-1), *_stratified_error(units, self._strata))

    @cached_property
    def _strata(self) -> np.ndarray:
        """Where each stratum starts."""
        if self.cells is None or self.conservative:
            return np.zeros(1, int)
        return np.unique(self.cells, return_index=True)[1]


def periods(values: np.ndarray) -> list[np.ndarray]:
    """A stream's blocks as up to five consecutive runs."""
    return np.array_split(values, min(PERIODS, values.shape[-1]), axis=-1)


def _stratified_error(units: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The standard error from variances within strata, with Satterthwaite's degrees of freedom."""
    total = units.shape[-1]
    if total < 2:
        return np.full(units.shape[:-1], np.nan), np.ones(units.shape[:-1])
    sizes = np.diff(starts, append=total)
    means = np.add.reduceat(units, starts, axis=-1) / sizes
    squares = np.add.reduceat((units - np.repeat(means, sizes, axis=-1)) ** 2, starts, axis=-1)
    shares = squares / (sizes - 1) * sizes / total**2
    variance = shares.sum(axis=-1)
    spread = (shares**2 / (sizes - 1)).sum(axis=-1)
    freedom = np.divide(variance**2, spread, out=np.ones_like(variance), where=spread > 0)
    return np.sqrt(variance), freedom
