"""Temporal HypNF: at each snapshot a pair keeps its state with chance ω, or is drawn afresh."""

from collections.abc import Callable

import numpy as np

from ...packs.pairs import contains, sorted_distinct
from .parameters import Parameters


def sample_snapshots(
    draw: Callable[[int], np.ndarray], params: Parameters, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pair keys and their snapshots. `draw` gives a fresh graph on a snapshot's coordinates."""
    snapshots = [draw(0)]
    for snapshot in range(1, params.snapshots):
        previous, fresh = snapshots[-1], draw(snapshot)
        # A pair in neither graph stays unlinked whichever way its coin falls.
        pairs = sorted_distinct(np.concatenate([previous, fresh]))
        keeps = rng.random(len(pairs)) < params.persistence
        snapshots.append(pairs[np.where(keeps, contains(previous, pairs), contains(fresh, pairs))])
    times = np.repeat(np.arange(params.snapshots), [len(keys) for keys in snapshots])
    return np.concatenate(snapshots), times
