"""A submission's per-block values: all that any later statistic needs."""

import io
from dataclasses import dataclass

import numpy as np

from ..packs.manifest import HeadlineRule

TIES = "ties"
ROWS = "rows"
"""In place of a metric: each block's number of rows, where a track is a plain mean over rows."""


def weighted_units(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Blocks' values, changed so that their plain mean is their mean weighted by `rows`.

    Each one's distance from that mean is scaled by its weight, so their spread is right for it too.
    """
    weights = np.nan_to_num(rows) / np.nan_to_num(rows).mean(axis=-1, keepdims=True)
    score = (weights * np.nan_to_num(values)).mean(axis=-1, keepdims=True)
    return score + weights * np.nan_to_num(values - score)


@dataclass(frozen=True)
class BlockScores:
    values: dict[tuple[str, str], np.ndarray]
    """(track, metric) to an array of shape (runs, blocks). A slice is the track 'random:new'."""

    @property
    def runs(self) -> int:
        return len(next(iter(self.values.values())))

    def measures(self) -> list[tuple[str, str]]:
        """The (track, metric) pairs that a board shows."""
        return [key for key in self.scored() if ":" not in key[0]]

    def scored(self) -> list[tuple[str, str]]:
        """Every (track or slice, metric) that has a value in some block."""
        return [
            key
            for key, runs in self.values.items()
            if key[1] not in (TIES, ROWS) and not np.isnan(runs).all()
        ]

    def units(self, track: str, metric: str) -> np.ndarray:
        """A value for each run and block, whose plain mean over blocks is the score."""
        values, rows = self.values[track, metric], self.values.get((track, ROWS))
        return values if rows is None else weighted_units(values, rows)

    def headline(self, rule: HeadlineRule) -> np.ndarray:
        return np.mean([self.units(track, rule.metric) for track in rule.tracks], axis=0)

    def subset(self, blocks: np.ndarray) -> "BlockScores":
        return BlockScores({key: runs[:, blocks] for key, runs in self.values.items()})

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        arrays = {f"{track}/{metric}": value for (track, metric), value in self.values.items()}
        np.savez(buffer, allow_pickle=False, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, only: HeadlineRule | None = None) -> "BlockScores":
        """With `only`, just what that headline needs, which is several times faster."""
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            keys = [(key.split("/")[0], key.split("/")[1]) for key in arrays]
            if only:
                keys = [(t, m) for t, m in keys if t in only.tracks and m in (only.metric, ROWS)]
            return cls({key: arrays["/".join(key)] for key in keys})
