"""Catching a model whose scores depend on which other queries it is asked."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..errors import InputError, LinkboardError
from ..packs.load import PackLike, load
from ..packs.pack import Pack
from ..packs.progress import Progress, silent, tracked


class StreamingModel(Protocol):
    def predict(self, queries: pd.DataFrame) -> Any:
        """One score for each row."""

    def update(self, events: pd.DataFrame) -> Any:
        """Learn from events that have now happened."""


class CausalityError(LinkboardError):
    """A model that breaks the rule that a score depends on its own query and on the past."""

    code = "not_causal"


@dataclass(frozen=True)
class CausalCheck:
    steps: int
    queries_compared: int


def check_causal(
    pack: PackLike,
    make_model: Callable[[], StreamingModel],
    split: str = "val",
    *,
    steps: int | None = None,
    tolerance: float = 1e-5,
    seed: int = 0,
    progress: Progress = silent,
) -> CausalCheck:
    """Stream two fresh models: one scores every query, the other a shuffled half of each step's.

    Raises `CausalityError` if a score differs by more than `tolerance`, relative to the step's
    largest. `make_model` must give the same model each time. `steps` limits how many are checked.
    """
    if steps is not None and steps < 1:
        raise InputError(f"steps must be at least 1, not {steps}. Leave it out to check them all.")
    pack = load(pack)
    stream = pack.stream(split)
    whole, partial = _primed(pack, make_model, split), _primed(pack, make_model, split)
    total = pack.manifest.statistics["steps"][split]
    total = total if steps is None else min(total, steps)
    rng = np.random.default_rng(seed)
    compared = 0
    for step in tracked(islice(stream, total), "Checking", total, progress):
        chosen = rng.permutation(len(step.queries))[: (len(step.queries) + 1) // 2]
        subset = step.queries.iloc[chosen]
        expected, actual = _scores(whole, step.queries)[chosen], _scores(partial, subset)
        differs = ~np.isclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())
        if differs.any():
            row = int(differs.argmax())
            raise CausalityError(
                f"In step {step.index}, {differs.sum():,} of {len(chosen):,} scores changed when "
                f"other queries were left out: query {subset['query_id'].iloc[row]} went from "
                f"{expected[row]:.6g} to {actual[row]:.6g}. The model counts or normalises across "
                "queries, changes its state in predict(), or is random. Score each query alone, "
                "learn only in update(), and fix the seed."
            )
        compared += len(chosen)
        for model in (whole, partial):
            model.update(step.events.copy())
    return CausalCheck(total, compared)


def _primed(pack: Pack, make_model: Callable[[], StreamingModel], split: str) -> StreamingModel:
    model = make_model()
    if not (hasattr(model, "predict") and hasattr(model, "update")):
        raise InputError(
            "make_model must return an object with predict(queries) and update(events)."
        )
    model.update(pack.events("train"))
    if split == "test":
        for step in pack.stream("val"):
            model.update(step.events)
    return model


def _scores(model: StreamingModel, queries: pd.DataFrame) -> np.ndarray:
    scores = model.predict(queries.copy())
    scores = np.asarray(scores.detach().cpu() if hasattr(scores, "detach") else scores, np.float64)
    if scores.shape != (len(queries),) or not np.isfinite(scores).all():
        raise InputError(
            f"predict() must give one finite score for each of {len(queries)} queries, but gave "
            f"shape {scores.shape}, with {np.count_nonzero(~np.isfinite(scores))} not finite."
        )
    return scores
