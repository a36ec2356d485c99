"""Catching a model whose scores depend on the other queries, or on the future."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, LinkboardError
from ..packs.load import PackLike, load
from ..packs.pack import Pack
from ..packs.progress import Progress, silent, tracked
from .running.models import MakeModel, declares, new_model
from .running.steps import queries_in_turn
from .twins import twin_of


class CausalityError(LinkboardError):
    """A model that breaks the rule that a score depends on its own query and on the past."""

    code = "not_causal"


@dataclass(frozen=True)
class CausalCheck:
    steps: int
    queries_compared: int
    future_split: str | None = None
    """The split whose future was changed without moving a score; None if that was not checked."""

    @property
    def future_checked(self) -> bool:
        return self.future_split is not None

    def __repr__(self) -> str:
        future = (
            f"No score moved when the future of the {self.future_split} split was changed."
            if self.future_checked
            else "Looking ahead was not checked, since make_model takes no `pack`. If the model "
            "reads the pack, declare that parameter and read only what is passed."
        )
        return (
            f"In {self.steps:,} steps, none of {self.queries_compared:,} scores depended on the "
            f"other queries. {future}"
        )


def check_causal(
    pack: PackLike,
    make_model: MakeModel,
    split: str = "val",
    *,
    steps: int | None = None,
    tolerance: float = 1e-5,
    seed: int = 0,
    progress: Progress = silent,
) -> CausalCheck:
    """Check that a model's scores on a stream depend only on their own query and on the past.

    One fresh model answers every query of `split`, and another a shuffled half of each step's.
    If `make_model` declares `pack`, more models are then handed twins of the pack, with the same
    past and another future: of the test split, or of validation where the test is hidden.

    Args:
        pack: A temporal or next-link pack, or what `load` takes.
        make_model: As for `run`. It must give the same model each time.
        split: Whose queries are asked whole and in halves: `val` or `test`.
        steps: The most steps to check. By default, all.
        tolerance: How far a score may move, relative to the step's largest.
        seed: Chooses the halves and the other futures, and is passed to `make_model`.

    Returns:
        What was checked. Print it: it says if the future could not be.

    Raises:
        LinkboardError: With the code `not_causal` and the first score that moved.

    Example:
        ```python
        print(linkboard.check_causal(stream, Popular))
        ```
    """
    if steps is not None and steps < 1:
        raise InputError(f"steps must be at least 1, not {steps}. Leave it out to check them all.")
    pack = load(pack).public_view()
    pack.manifest.split(split)
    streams, in_stream = pack.streams(), pack.manifest.statistics["steps"]
    future = (
        ("test" if pack.store.has("events/test") else "val")
        if declares(make_model, "pack")
        else None
    )
    checked = compared = 0
    for stream in streams:
        left = max(in_stream.values()) if steps is None else steps - checked
        if not left:
            break
        check = _Check(stream, make_model, seed, tolerance, progress)
        compared += check.halves(split, min(in_stream[split], left))
        checked += min(in_stream[split], left)
        if future:
            check.futures(future, min(in_stream[future], left))
    return CausalCheck(checked, compared, future)


class _Check:
    def __init__(
        self, pack: Pack, make_model: MakeModel, seed: int, tolerance: float, progress: Progress
    ) -> None:
        self._pack, self._tolerance, self._progress = pack, tolerance, progress
        self._new_model = partial(new_model, make_model, seed=seed, progress=silent)
        self._rng = np.random.default_rng(seed)

    def halves(self, split: str, steps: int) -> int:
        """Returns how many queries were compared."""
        asker, compared = self._pack.manifest.task_record.asker(self._pack, split), 0
        both = zip(self._walk(self._pack, split), self._walk(self._pack, split), strict=True)
        for (whole, queries), (other, _) in tracked(
            islice(both, steps), "Checking", steps, self._progress
        ):
            chosen = self._rng.permutation(len(queries))[: (len(queries) + 1) // 2]
            half = queries.iloc[chosen]
            self._require_same(
                asker,
                half,
                _answers(asker, whole, queries)[chosen],
                _answers(asker, other, half),
                "other queries were left out",
                "The model counts or normalises across queries, changes its state in predict(), "
                "or is random. Score each query alone, learn only in update(), and fix the seed.",
            )
            compared += len(chosen)
        return compared

    def futures(self, split: str, steps: int) -> None:
        asker = self._pack.manifest.task_record.asker(self._pack, split)
        cuts = sorted({0, steps // 2})
        true = islice(self._walk(self._pack, split), cuts[-1] + 1)
        expected = [_answers(asker, model, queries) for model, queries in true]
        for cut in cuts:
            twin = islice(self._walk(twin_of(self._pack, split, cut, self._rng), split), cut + 1)
            for step, (model, queries) in enumerate(
                tracked(twin, "Changing the future", cut + 1, self._progress)
            ):
                self._require_same(
                    asker,
                    queries,
                    expected[step],
                    _answers(asker, model, queries),
                    f"the {split} events from step {cut} on were changed",
                    "The model reads events or answers that it may not see yet. Use only the "
                    "events of earlier steps: in an index by time, those before the step's start, "
                    "with < and not <=. To let a model see every earlier timestamp, build the pack "
                    "with --window event.",
                )

    def _walk(self, pack: Pack, split: str) -> Iterator[tuple[Any, pd.DataFrame]]:
        model = self._new_model(pack)
        return ((model, queries) for queries in queries_in_turn(model, pack, split, singly=True))

    def _require_same(
        self,
        asker: Any,
        queries: pd.DataFrame,
        expected: np.ndarray,
        actual: np.ndarray,
        change: str,
        advice: str,
    ) -> None:
        distances, scale = asker.distances(expected, actual)
        if (moved := distances > self._tolerance * scale).any():
            row = int(moved.argmax())
            raise CausalityError(
                f"In step {queries['step'].iloc[0]}, the scores of {moved.sum():,} of "
                f"{len(moved):,} queries changed when {change}: those of query "
                f"{queries['query_id'].iloc[row]} by {distances[row]:.6g}. {advice}"
            )


def _answers(asker: Any, model: Any, queries: pd.DataFrame) -> np.ndarray:
    return np.concatenate(list(asker.ask(model, queries.copy())))
