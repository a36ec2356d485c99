"""`linkboard.run`: a fresh model for each seed and each graph or stream, and all its answers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...packs.load import PackLike, load
from ...packs.pack import Pack
from ...packs.parallel import ordered_map
from ...packs.progress import Progress, silent, tracked
from ...packs.progress_display import showing_progress
from ...packs.store import PackStore
from ...submissions.formats import MAX_RUNS, format_of
from ...submissions.writer import check_destination, write_values
from .checkpoints import PartialResult, checkpoints_beside
from .models import MakeModel, new_model, signature_of
from .steps import queries_in_turn

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Plan:
    split: str = "test"
    seeds: range = range(1)
    graphs: Sequence[int] | None = None
    """By default, all."""
    processes: int = 1
    threads: int = 1
    checkpoints: Path | None = None
    signature: str = ""
    """Tells this model's checkpoints from another's."""


def run(
    pack: PackLike,
    make_model: MakeModel,
    split: str = "test",
    runs: int = 1,
    out: str | PathLike[str] | None = None,
    *,
    seed: int = 0,
    processes: int = 1,
    progress: Progress | None = None,
) -> np.ndarray | pd.DataFrame:
    """Run a model over a pack of any task, and collect its predictions.

    On a link or node pack, each graph gets a fresh model with `fit(graph)` and `predict(queries)`.
    On a temporal pack, a model has `update(events)` and `predict(queries)`, and answers each step
    before it is told that step's events. On a next-link pack it is the same, and `predict` is
    asked for every candidate; or, faster, the model has `rank(queries)`, which gives scores of
    shape (queries, candidates) or a DataFrame of `query_id`, `dst` and `score`.

    Args:
        pack: A pack, or what `load` takes. Models get only its public view.
        make_model: A class or function that gives a fresh model. It is passed `pack` and `seed`
            if it declares them.
        runs: How many seeds to run, up to 10.
        out: A prediction file to write. Finished work is kept beside it until then, so that the
            same call carries on after an interruption, unless the model's code has changed.
        seed: The first run's seed. The others count up from it.
        processes: How many graphs, streams or runs to work on at once.
        progress: Called with a label, the work done and the total. By default, a bar is shown.

    Returns:
        What `evaluate` and `submit` take: an array in query order, with a column for each run if
        there are several, or for a next-link pack a DataFrame.

    Example:
        ```python
        class Popular:
            def __init__(self, pack):
                self.counts = np.zeros(pack.num_nodes)

            def update(self, events):
                np.add.at(self.counts, events["dst"], 1)

            def predict(self, queries):
                return self.counts[queries["dst"]]


        predictions = linkboard.run(grid, Popular, out="popular.parquet")
        ```
    """
    pack = load(pack)
    expected = format_of(pack.manifest, split)
    if processes < 1:
        raise InputError(f"processes must be at least 1, not {processes}.")
    plan = Plan(split, seeds_for(runs, seed), processes=processes)
    with ExitStack() as stack:
        if out is not None:
            check_destination(out := Path(out))
            kept = stack.enter_context(checkpoints_beside(out))
            plan = replace(plan, checkpoints=kept, signature=signature_of(make_model))
        values = predict_all(
            pack, make_model, plan, progress or stack.enter_context(showing_progress())
        )
        if out is not None:
            write_values(pack.manifest, values, Path(out), split)
    return expected.to_python(values)


def seeds_for(runs: int, seed: int) -> range:
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"runs must be from 1 to {MAX_RUNS}, not {runs}.")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed must be from 0 to {MAX_SEED}, not {seed}.")
    return range(seed, seed + runs)


def predict_all(pack: Pack, make_model: MakeModel, plan: Plan, progress: Progress) -> np.ndarray:
    """Validated predictions, by run and then by query."""
    pack.manifest.split(plan.split)
    pack, graphs = pack.public_view(), plan.graphs or range(pack.manifest.graphs)
    units = list(product(plan.seeds, graphs))
    if len(units) == 1:
        return _predict_unit(pack, make_model, plan, units[0], progress)[None]
    work = partial(_predict_unit, pack, make_model, plan, keep=True)
    results: Iterator[np.ndarray]
    if plan.processes > 1:
        from joblib import Parallel, delayed  # it can send classes that a notebook defined

        elsewhere = delayed(
            partial(_predict_elsewhere, pack.store.public, pack.digest, make_model, plan)
        )
        pool = Parallel(min(plan.processes, len(units)), return_as="generator", batch_size=1)
        results = pool(map(elsewhere, units))
    elif plan.threads > 1:
        results = ordered_map(work, units, plan.threads)
    else:
        results = (work(unit, progress if len(graphs) == 1 else silent) for unit in units)
    label = "Runs" if len(graphs) == 1 else "Predicting, graphs"
    values = np.concatenate(list(tracked(results, label, len(units), progress)))
    return values.reshape(len(plan.seeds), -1, *values.shape[1:])


def _predict_unit(
    pack: Pack,
    make_model: MakeModel,
    plan: Plan,
    unit: tuple[int, int],
    progress: Progress = silent,
    keep: bool = False,
) -> np.ndarray:
    """One seed on one graph. With `keep`, it is saved even when it ends well."""
    (seed, index), task, split = unit, pack.manifest.task_record, plan.split
    if task.streams:
        pack, lists = pack.one_stream(index), pack.manifest.lists
        count = lists.queries[split][index] if lists else pack.manifest.splits[split].queries
    else:
        graph = pack.graph(index)
        count = len(queries := graph.queries(split))
    asker = task.asker(pack, split)
    work = (pack.digest, plan.signature, split, seed, index)
    result = PartialResult(asker.blank(count), plan.checkpoints, *work)
    if result.done == count:
        return result.values
    model = new_model(make_model, pack, seed=seed, progress=progress)
    if not task.streams:
        model.fit(graph)
    try:
        passed = 0
        for asked in queries_in_turn(model, pack, split) if task.streams else [queries]:
            skip, passed = result.done - passed, passed + len(asked)
            if skip < len(asked):  # a resumed model is told the earlier steps, but not asked them
                for values in asker.ask(model, asked.iloc[skip:] if skip else asked):
                    result.add(values)
                    progress("Predicting", result.done, count)
    finally:
        if keep or result.done < count:
            result.save()
    return result.values


def _predict_elsewhere(public: Path, digest: str, *arguments: Any) -> np.ndarray:
    return _predict_unit(_reopen(public, digest), *arguments, keep=True)  # type: ignore[misc]


@lru_cache(maxsize=1)
def _reopen(public: Path, digest: str) -> Pack:
    return Pack(PackStore(public, None))
