"""Fifty million made-up events with 20 negatives each: import, EdgeBank, scoring and submitting.

The events come as a plain log, for which negatives are drawn, and as a folder of TGB's.
"""

import argparse
import multiprocessing
import pickle
import resource
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import linkboard

from .harness import LINKBOARD, run_measured, show
from .submissions import idle_server, peak_memory

NEGATIVES = 20
FORMS = ("log", "tgb")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=50_000_000)
    parser.add_argument("--only", choices=FORMS, action="append")
    arguments = parser.parse_args()
    for form in arguments.only or FORMS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            measure(folder, form, 20_000, quiet=True)  # compiles the kernels
            tenth = measure(folder, form, arguments.events // 10)
            wall, cpu = whole = measure(folder, form, arguments.events)
            show("all three", f"{wall:.0f} s ({cpu:.0f} s of CPU)", "20 minutes", wall <= 1200)
            growth, of_cpu = whole / tenth
            show("growth", f"{growth:.1f}-fold ({of_cpu:.1f} of CPU)", "12", growth <= 12)
            if form == "log":  # which has the most queries
                submit(folder)


def measure(folder: Path, form: str, events: int, quiet: bool = False) -> np.ndarray:
    """The seconds of the three commands together: on the clock, and of CPU."""
    source, pack, scores = folder / "source", folder / "pack", folder / "edgebank.parquet"
    for old in (source, pack):
        shutil.rmtree(old, ignore_errors=True)
    source.mkdir()
    elsewhere(write_source, source, form, events)
    total = np.zeros(2)
    for command in (
        ["import", source if form == "tgb" else source / "log.csv", "--out", pack],
        ["baseline", "edgebank", pack, "--out", scores],
        ["evaluate", pack, scores],
    ):
        before = cpu_seconds()
        seconds, memory = run_measured([*LINKBOARD, *command])
        total += (seconds, cpu := cpu_seconds() - before)
        if not quiet:
            measured = f"{seconds:.0f} s ({cpu:.0f} s of CPU), {memory:.2f} GB"
            show(f"{form}, {events:,} events, {command[0]}", measured, "6 GB", memory <= 6)
    return total


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def elsewhere(function, *arguments) -> None:
    """In another process, since a child's peak memory starts from its parent's."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(function, arguments)


def write_source(folder: Path, form: str, events: int) -> None:
    """A node for each 50 events. Half are drawn afresh, so that most pairs occur only once."""
    rng, nodes = np.random.default_rng(0), events // 50
    src, dst = (nodes * rng.random((2, events), np.float32) ** 2).astype(np.int32)
    again = np.flatnonzero(rng.random(events) < 0.5)
    earlier = (again * rng.random(len(again)) ** 3).astype(np.int64)
    src[again], dst[again] = src[earlier], dst[earlier]
    times = 1_500_000_000 + rng.poisson(2, events).cumsum()
    if form == "log":
        csv.write_csv(pa.table({"src": src, "dst": dst, "time": times}), folder / "log.csv")
        return
    table = {"ts": times, "src": src, "dst": dst, "weight": rng.integers(1, 6, events, np.int8)}
    csv.write_csv(pa.table(table), folder / "tgbl-coin_edgelist_v2.csv")
    ids = pa.array(np.column_stack([src, dst]).ravel()).dictionary_encode().indices.to_numpy()
    keys = np.column_stack([ids.reshape(-1, 2), times])
    _, val, test = np.split(keys, np.searchsorted(times, np.quantile(times, [0.7, 0.85]), "right"))
    for split, rows in (("val", val), ("test", test)):
        negatives = rng.integers(keys[:, 1].min(), keys[:, 1].max() + 1, (len(rows), NEGATIVES))
        write_pickle(folder / f"tgbl-coin_{split}_ns_v2.pkl", rows, negatives)


def write_pickle(path: Path, keys: np.ndarray, negatives: np.ndarray) -> None:
    """What `pickle.dump` writes for TGB's dict, which would itself take some 10 GB to dump.

    Every entry but the first has the same bytes around its numbers, so one serves as a template.
    """
    marks = 0x0101010101010101 * np.arange(101, 104 + NEGATIVES)
    sample = {tuple(keys[0]): negatives[0].copy(), tuple(marks[:3]): marks[3:].copy()}
    both = pickle.dumps(sample, 5)
    size = len(pickle.dumps(sample | {tuple(keys[1]): negatives[1].copy()}, 5)) - len(both)
    entry = both[-2 - size : -2]
    places = np.array([entry.index(mark.tobytes()) + np.arange(8) for mark in marks]).ravel()
    with path.open("wb") as file:
        file.write(both[:2] + both[11 : -2 - size])  # without its frame
        for start in range(1, len(keys), 1000):
            numbers = np.hstack([keys[start : start + 1000], negatives[start : start + 1000]])
            entries = np.tile(np.frombuffer(entry, np.uint8), (len(numbers), 1))
            entries[:, places] = numbers.view(np.uint8)
            file.write(entries.tobytes() + pickle.SETITEMS + pickle.MARK)
        file.write(pickle.SETITEMS + pickle.STOP)
    if len(keys) < 10_000:
        loaded = pickle.loads(path.read_bytes())
        assert np.array_equal(loaded[tuple(keys[-1])], negatives[-1])


def write_noise(folder: Path) -> None:
    pack = linkboard.load(folder / "pack")
    scores = np.random.default_rng(0).random(pack.manifest.splits["test"].queries)
    linkboard.write_predictions(pack, scores, folder / "noise.parquet")


def submit(folder: Path) -> None:
    """Random 64-bit scores are the largest file that a run can be. The limits are the defaults."""
    elsewhere(write_noise, folder)
    pack, file = linkboard.load(folder / "pack"), folder / "noise.parquet"
    with idle_server(pack) as (_, entrant), file.open("rb") as content:
        started = time.perf_counter()
        entrant.wait(entrant.upload(content))
        (memory,) = (peak_memory(child.pid) for child in entrant.server.children())
        queries, size = pack.manifest.splits["test"].queries, file.stat().st_size / 1e9
        measured = f"{time.perf_counter() - started:.0f} s, {memory:.2f} GB"
        show(f"{queries:,} scores in {size:.2f} GB, uploaded and scored", measured)
