"""Training on each graph of a pack, in several processes, keeping what is finished."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import product
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import torch

from ....evaluation.backend import torch_device
from ....packs.pack import Pack
from ....packs.progress import Progress, silent, tracked
from ....packs.store import PackStore
from ...training import Training
from ..checkpoints import load_arrays, save_arrays
from .fit import fit_graph

_Unit = tuple[int, int]
"""A seed and a graph."""


def predict_graphs(
    model: str,
    pack: Pack,
    split: str,
    training: Training,
    progress: Progress,
    graphs: Sequence[int],
) -> np.ndarray:
    """Predictions for the queries of `graphs`, of shape (queries, runs)."""
    units = list(product(training.seeds, graphs))
    train = partial(_train, model, pack.store.public, split, training)
    on_cpu = torch_device(training.device).type == "cpu"
    processes = min(training.processes, len(units)) if on_cpu else 1
    if len(units) == 1:
        return train(units[0], progress)[:, None]
    with _pool(processes) as pool:
        results = pool.map(train, units) if pool else map(train, units)
        finished = list(tracked(results, f"Training {model}, graphs", len(units), progress))
    return np.concatenate(finished).reshape(training.runs, -1).T


def _train(
    model: str,
    public: Path,
    split: str,
    training: Training,
    unit: _Unit,
    progress: Progress = silent,
) -> np.ndarray:
    (seed, index), pack = unit, _open(public, public.stat().st_mtime_ns)
    checkpoint = training.checkpoint(pack.digest, model, split, seed, index)
    if kept := load_arrays(checkpoint):
        return kept["predictions"]
    threads = torch.get_num_threads()
    # Tensors this small gain little from threads, and sums then never depend on the core count.
    torch.set_num_threads(1)
    try:
        predictions = fit_graph(model, pack.graph(index), split, seed, training, progress)
    finally:
        torch.set_num_threads(threads)
    save_arrays(checkpoint, {"predictions": predictions})
    return predictions


@lru_cache(maxsize=1)
def _open(public: Path, modified: int) -> Pack:
    return Pack(PackStore(public, None))


@contextmanager
def _pool(processes: int) -> Iterator[ProcessPoolExecutor | None]:
    if processes == 1:
        yield None
        return
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(processes, context, _follow_parent, (lifeline,))
    try:
        yield pool
    finally:
        held.close()
        pool.shutdown(cancel_futures=True)


def _follow_parent(lifeline: Connection) -> None:
    """End as soon as the parent does, however it ends, and leave Ctrl-C to it."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
