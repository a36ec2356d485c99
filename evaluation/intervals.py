"""Student t intervals and paired tests, which count the variance over blocks and over runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy import fft, linalg, special

from ..packs.pack import Pack

LEVEL = 0.95
_SLOW_WAVES = 4
_MOST_DRIFT = 4
_FEWEST_RESIDUALS = 4


@dataclass(frozen=True, eq=False)
class Averaged:
    """Values for each block, averaged over runs, and how much those runs disagreed."""

    blocks: np.ndarray
    variance: np.ndarray
    """Of the overall mean, from one set of runs to another; 0 with a single run."""
    unsteadiness: np.ndarray
    """That variance squared, over its degrees of freedom, as Satterthwaite's formula adds them."""

    @classmethod
    def of(cls, runs: np.ndarray) -> "Averaged":
        """From values of shape (runs, blocks)."""
        if len(runs) == 1:
            return cls(runs[0], np.zeros(()), np.zeros(()))
        variance = np.nanmean(runs, axis=1).var(ddof=1) / len(runs)
        return cls(runs.mean(axis=0), variance, variance**2 / (len(runs) - 1))

    @classmethod
    def stack(cls, many: Sequence["Averaged"]) -> "Averaged":
        return cls(*map(np.array, zip(*(vars(one).values() for one in many), strict=True)))

    def __sub__(self, other: "Averaged") -> "Averaged":
        """Blocks are paired. Runs are not, since one model's seed means nothing to another."""
        variance = self.variance + other.variance
        return Averaged(
            self.blocks - other.blocks, variance, self.unsteadiness + other.unsteadiness
        )


@dataclass(frozen=True)
class Estimate:
    """A mean over blocks. Each field has the shape of the values, less their last axis."""

    value: np.ndarray
    error: np.ndarray
    """The standard error; NaN with fewer than two blocks."""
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


@dataclass(frozen=True, eq=False)
class Design:
    """How a pack's blocks depend on one another."""

    stream: bool = False
    cells: np.ndarray | None = None
    """For a pack of several graphs, the cell of each, in ascending order."""
    parameters: np.ndarray | None = None
    """A row for each of those graphs."""

    @classmethod
    def of(cls, pack: Pack) -> "Design":
        if pack.manifest.graphs > 1:
            graphs = pack.graph_table
            parameters = graphs[pack.manifest.parameters].to_numpy(float)
            return cls(cells=graphs["cell"].to_numpy(), parameters=parameters)
        return cls(stream=pack.manifest.blocks_follow_time)

    def subset(self, blocks: np.ndarray) -> "Design":
        own = (None if rows is None else rows[blocks] for rows in (self.cells, self.parameters))
        return Design(self.stream, *own)

    @cached_property
    def conservative(self) -> bool:
        """With one graph a cell, whatever a fit of the parameters misses counts as noise."""
        if self.cells is None:
            return False
        return bool(np.unique(self.cells, return_counts=True)[1].min() < 2)

    def estimate(self, values: Averaged) -> Estimate:
        """The mean over blocks, leaving out those that have no value."""
        blocks, design = values.blocks, self
        scorable = ~np.isnan(blocks).any(axis=tuple(range(blocks.ndim - 1)))
        if not scorable.all() and scorable.any():
            blocks, design = blocks[..., scorable], self.subset(scorable)
        variance, unsteadiness = design._over_blocks(blocks)
        # Noise within blocks counts in both terms. Taking it out calls too many equals different.
        variance, unsteadiness = variance + values.variance, unsteadiness + values.unsteadiness
        freedom = np.divide(
            variance**2, unsteadiness, out=np.ones_like(variance), where=unsteadiness > 0
        )
        return Estimate(blocks.mean(axis=-1), np.sqrt(variance), freedom)

    def _over_blocks(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variance of the mean, and its square over its degrees of freedom."""
        count = blocks.shape[-1]
        if count < 2:
            return np.full(blocks.shape[:-1], np.nan), np.zeros(blocks.shape[:-1])
        if self.stream:
            return _from_slow_waves(blocks)
        if self.cells is not None and not self.conservative:
            return _within_cells(blocks, self._cell_starts)
        basis = self._fitted if self.conservative else np.full((count, 1), count**-0.5)
        freedom, residuals = count - basis.shape[1], blocks - blocks @ basis @ basis.T
        variance = (residuals**2).sum(axis=-1) / freedom / count
        return variance, variance**2 / freedom

    @cached_property
    def _cell_starts(self) -> np.ndarray:
        assert self.cells is not None
        return np.unique(self.cells, return_index=True)[1]

    @cached_property
    def _fitted(self) -> np.ndarray:
        """A basis of the highest polynomials in the parameters, up to second order, that leave
        enough residuals."""
        assert self.cells is not None
        given = () if self.parameters is None else self.parameters.T
        levels = [np.unique(values, return_inverse=True)[1] for values in given if np.ptp(values)]
        terms = [np.ones(len(self.cells)), *levels]
        products = [a * b for a, b in combinations_with_replacement(terms, 2)]
        for columns in (products, terms):
            basis = linalg.orth(np.column_stack(columns))
            if len(basis) - basis.shape[1] >= _FEWEST_RESIDUALS:
                return basis
        return linalg.orth(terms[0][:, None])


def _from_slow_waves(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Neighbouring blocks are alike, so only the slowest cosines show how far a mean can stray.

    Where those are stronger than the fast ones, the score drifts, and the mean strays further
    still. The variance then grows by their ratio, up to a limit.
    """
    power = fft.dct(blocks, norm="ortho", axis=-1)[..., 1:] ** 2
    slow, fast = power[..., :_SLOW_WAVES], power[..., _SLOW_WAVES:]
    variance = slow.mean(axis=-1) / blocks.shape[-1]
    if fast.size:
        drift = slow.mean(axis=-1) / fast.mean(axis=-1).clip(1e-300)
        variance = variance * drift.clip(1, _MOST_DRIFT)
    return variance, variance**2 / slow.shape[-1]


def _within_cells(blocks: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    total = blocks.shape[-1]
    sizes = np.diff(starts, append=total)
    means = np.add.reduceat(blocks, starts, axis=-1) / sizes
    squares = np.add.reduceat((blocks - np.repeat(means, sizes, axis=-1)) ** 2, starts, axis=-1)
    shares = squares / (sizes - 1) * sizes / total**2
    return shares.sum(axis=-1), (shares**2 / (sizes - 1)).sum(axis=-1)
