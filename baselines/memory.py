"""Baselines that only remember when a pair last occurred: the EdgeBanks and recency."""

import numpy as np

from ..packs.pack import Pack
from ..packs.pairs import key_pairs, pair_keys
from ..packs.progress import Progress
from .event_history import EventHistory, score_in_order

NEVER = -1
_WINDOW_PERCENTILE = 85


class PairMemory:
    def __init__(self, history: EventHistory) -> None:
        self._history = history
        self._pairs, rank = np.unique(pair_keys(history.src, history.dst), return_inverse=True)
        self._occurrences = np.sort(pair_keys(rank, np.arange(len(rank))))

    def last_seen(self, step: np.ndarray, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        """The latest event of each pair before its step, or NEVER."""
        keys = pair_keys(src, dst)
        order = np.argsort(keys)  # searches in order stay in the processor's cache
        keys, known = keys[order], self._history.known[step[order]]
        rank = np.searchsorted(self._pairs, keys).clip(max=len(self._pairs) - 1)
        at = np.searchsorted(self._occurrences, pair_keys(rank, known)) - 1
        owner, event = key_pairs(self._occurrences[at])
        found = (self._pairs[rank] == keys) & (at >= 0) & (owner == rank)
        latest = np.empty(len(keys), np.int64)
        latest[order] = np.where(found, event, NEVER)
        return latest


def edgebank(pack: Pack, split: str, progress: Progress) -> np.ndarray:
    memory = PairMemory(EventHistory.of(pack, split))
    return score_in_order(
        pack, split, lambda step, src, dst, _: memory.last_seen(step, src, dst) != NEVER, progress
    )


def edgebank_tw(pack: Pack, split: str, progress: Progress) -> np.ndarray:
    """As in the authors' code, the window starts at the 0.85 quantile of the times in memory."""
    history = EventHistory.of(pack, split)
    memory = PairMemory(history)
    # An interpolated quantile admits the same events as the first time at or above it.
    opens = history.time[-(-(history.known - 1) * _WINDOW_PERCENTILE // 100)]

    def score(step: np.ndarray, src: np.ndarray, dst: np.ndarray, time: np.ndarray) -> np.ndarray:
        latest = memory.last_seen(step, src, dst)
        return (latest != NEVER) & (history.time[latest] >= opens[step])

    return score_in_order(pack, split, score, progress)


def recency(pack: Pack, split: str, progress: Progress) -> np.ndarray:
    history = EventHistory.of(pack, split)
    memory = PairMemory(history)

    def score(step: np.ndarray, src: np.ndarray, dst: np.ndarray, time: np.ndarray) -> np.ndarray:
        latest = memory.last_seen(step, src, dst)
        return np.where(latest == NEVER, 0.0, 1 / (1 + np.abs(time - history.time[latest])))

    return score_in_order(pack, split, score, progress)
