"""A submission's per-block values: all that any later statistic needs."""

import io
from dataclasses import dataclass

import numpy as np

from ..packs.manifest import HeadlineRule

TIES = "ties"


@dataclass(frozen=True)
class BlockScores:
    values: dict[tuple[str, str], np.ndarray]
    """(track, metric) to an array of shape (runs, blocks). A slice is the track 'random:new'."""

    @property
    def runs(self) -> int:
        return len(next(iter(self.values.values())))

    def measures(self) -> list[tuple[str, str]]:
        """The (track, metric) pairs that a board shows."""
        return [key for key in self.values if ":" not in key[0] and key[1] != TIES]

    def headline(self, rule: HeadlineRule) -> np.ndarray:
        return np.mean([self.values[track, rule.metric] for track in rule.tracks], axis=0)

    def subset(self, blocks: np.ndarray) -> "BlockScores":
        return BlockScores({key: runs[:, blocks] for key, runs in self.values.items()})

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        arrays = {f"{track}/{metric}": value for (track, metric), value in self.values.items()}
        np.savez(buffer, allow_pickle=False, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "BlockScores":
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return cls({(key.split("/")[0], key.split("/")[1]): arrays[key] for key in arrays})
