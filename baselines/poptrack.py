"""PopTrack (Daniluk and Dąbrowski 2023): a destination is likely if it was popular of late."""

import numpy as np

from ..packs.pack import Pack
from ..packs.progress import Progress
from .event_history import EventHistory, score_in_order

# Decay goes by events and not by steps, so it means the same under either protocol.
_DECAY_PER_EVENT = -np.log(0.96) / 200


def poptrack(pack: Pack, split: str, progress: Progress) -> np.ndarray:
    history = EventHistory.of(pack, split)
    symmetric = pack.manifest.symmetric
    # Later events weigh more, in logarithms, which spares decaying every node at every step.
    log_weight = np.full(pack.num_nodes, -np.inf)
    learned = 0

    def score(step: np.ndarray, src: np.ndarray, dst: np.ndarray, time: np.ndarray) -> np.ndarray:
        nonlocal learned
        scores = []
        for rows in np.split(np.arange(len(step)), np.flatnonzero(np.diff(step)) + 1):
            known = history.known[step[rows[0]]]
            for end in (history.src, history.dst) if symmetric else (history.dst,):
                np.logaddexp.at(
                    log_weight, end[learned:known], _DECAY_PER_EVENT * np.arange(learned, known)
                )
            learned = known
            ends = (src, dst) if symmetric else (dst,)
            popularity = [np.exp(log_weight[end[rows]] - _DECAY_PER_EVENT * known) for end in ends]
            scores.append(np.prod(popularity, axis=0))
        return np.concatenate(scores)

    return score_in_order(pack, split, score, progress)
