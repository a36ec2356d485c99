"""Driving any of the models through a stream: score a step, and only then observe it."""

from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from scipy import special
from torch.nn import functional

from ....packs.manifest import Manifest
from ....packs.progress import Progress, silent, tracked
from ....packs.stream import VISIBLE_SPLITS, step_bounds
from .config import BATCH
from .model import TemporalModel

_QUERIES_AT_ONCE = 1000


def train_epoch(
    model: TemporalModel,
    optimiser: torch.optim.Optimizer,
    rng: np.random.Generator,
    label: str = "",
    progress: Progress = silent,
) -> None:
    model.train()
    model.reset()
    timeline = model.timeline
    src, dst, bounds = timeline.src, timeline.dst, timeline.bounds["train"]
    ends = (src, dst) if timeline.symmetric else (dst,)
    destinations = np.unique(np.concatenate([end[: timeline.trained] for end in ends]))
    for start, stop in tracked(pairwise(bounds), label, len(bounds) - 1, progress):
        for batch in np.array_split(np.arange(start, stop), max(round((stop - start) / BATCH), 1)):
            anchors = src[batch]
            if timeline.symmetric:
                anchors = np.where(rng.random(len(batch)) < 0.5, anchors, dst[batch])
            logits = model(
                np.concatenate([src[batch], anchors]),
                np.concatenate([dst[batch], rng.choice(destinations, len(batch))]),
                np.tile(timeline.time[batch], 2),
            )
            labels = (torch.arange(len(logits), device=logits.device) < len(batch)).float()
            optimiser.zero_grad()
            functional.binary_cross_entropy_with_logits(logits, labels).backward()
            optimiser.step()
        model.observe(int(stop))


def replay_until(model: TemporalModel, split: str) -> None:
    """Start afresh, and observe all that precedes `split` with the present weights."""
    model.eval()
    model.reset()
    for earlier in VISIBLE_SPLITS[: VISIBLE_SPLITS.index(split)]:
        for stop in model.timeline.bounds[earlier][1:]:
            model.observe(int(stop))


@torch.no_grad()
def score_step(
    model: TemporalModel, src: np.ndarray, dst: np.ndarray, time: np.ndarray
) -> np.ndarray:
    pieces = (slice(at, at + _QUERIES_AT_ONCE) for at in range(0, len(src), _QUERIES_AT_ONCE))
    return torch.cat([model(src[at], dst[at], time[at]) for at in pieces]).double().cpu().numpy()


class Forecaster:
    """A trained network as a model for `linkboard.run`. It is asked steps in their order."""

    indexes_whole_stream = True

    def __init__(self, model: TemporalModel, manifest: Manifest) -> None:
        self._model, self._manifest, self._split = model, manifest, ""

    def predict(self, queries: pd.DataFrame) -> np.ndarray:
        split = self._manifest.split_of(int(queries["query_id"].iloc[0])) or "test"
        return special.expit(self.log_odds(split, queries))

    def log_odds(self, split: str, queries: pd.DataFrame) -> np.ndarray:
        model = self._model
        if split != self._split:
            replay_until(model, split)
            self._split, self._step = split, 0
        bounds = model.timeline.bounds[split]
        steps, *columns = (queries[name].to_numpy() for name in ("step", "src", "dst", "time"))
        scores = np.empty(len(queries))
        for start, stop in pairwise(step_bounds(steps)):
            for observed in range(self._step, steps[start]):
                model.observe(int(bounds[observed + 1]))
            self._step = steps[start]
            scores[start:stop] = score_step(model, *(column[start:stop] for column in columns))
        return scores
