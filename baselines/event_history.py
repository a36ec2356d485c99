"""What a temporal baseline may know at each step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..packs.pack import Pack
from ..packs.progress import Progress
from ..packs.stream import VISIBLE_SPLITS


@dataclass(frozen=True)
class EventHistory:
    """Every visible event up to the end of a split. Step s may use the first `known[s]`."""

    src: np.ndarray
    dst: np.ndarray
    time: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, pack: Pack, split: str) -> "EventHistory":
        splits = VISIBLE_SPLITS[: VISIBLE_SPLITS.index(split) + 1]
        events = pa.concat_tables(
            pack.store.read(f"events/{name}", ["src", "dst", "time"]) for name in splits
        )
        steps = pack.store.read(f"events/{split}", ["step"])["step"].to_numpy()
        known = len(events) - len(steps) + np.searchsorted(steps, np.arange(steps[-1] + 1))
        return cls(
            events["src"].to_numpy(), events["dst"].to_numpy(), events["time"].to_numpy(), known
        )


def score_in_order(
    pack: Pack, split: str, score: Callable[..., np.ndarray], progress: Progress
) -> np.ndarray:
    """Call `score(step, src, dst, time)` on arrays of whole steps' queries, earliest first."""
    scores = np.empty(pack.manifest.split(split).queries)
    done = 0
    for queries in pack.store.row_groups(f"queries/{split}"):
        columns = (queries[name].to_numpy() for name in ("step", "src", "dst", "time"))
        scores[done : done + len(queries)] = score(*columns)
        done += len(queries)
        progress("Predicting", done, len(scores))
    return scores
