"""The one scorer, which the Python interface, the command and the workers all call."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np
import pyarrow as pa

from ..errors import InputError
from ..packs.load import PackLike, load
from ..packs.manifest import Manifest
from ..packs.pack import Pack
from ..packs.progress import Progress, silent, tracked
from ..submissions.predictions import PredictionsLike, aligned
from ..submissions.report import Part, Report
from .backend import NUMPY, Backend, choose_backend
from .blocks import BlockScores
from .metrics import Metrics, binary_metrics, node_metrics, ranking_metrics
from .summary import summarise


def evaluate(
    pack: PackLike,
    predictions: PredictionsLike,
    split: str = "test",
    part: str = "public",
    *,
    device: str = "cpu",
    progress: Progress = silent,
) -> Report:
    """Score a file, a DataFrame, or an array in query order.

    `part` matters only for hidden test answers, of which a server reports the public part.
    """
    pack = load(pack)
    chosen = resolve_part(pack.manifest, split, part)
    backend = choose_backend(device)
    pack.store.shards(f"answers/{split}")  # say that answers are sealed before reading a long file
    values = aligned(pack.manifest, predictions, split)
    scores = score_blocks(pack, values, split, [chosen], backend, progress)[chosen]
    return summarise(pack, scores, split, chosen, backend.name)


def resolve_part(manifest: Manifest, split: str, part: str) -> Part:
    manifest.split(split)
    known = next((name for name in get_args(Part) if name == part), None)
    if known is None:
        raise InputError(f"There is no part '{part}'. Use public, private or all.")
    if manifest.answers == "hidden" and split == "test":
        return known
    if known == "private":
        raise InputError(
            f"The {split} answers of {manifest.ref} are open, so they have no private part. "
            "Leave the part out."
        )
    return "all"


def score_blocks(
    pack: Pack,
    values: np.ndarray,
    split: str,
    parts: Sequence[Part],
    backend: Backend = NUMPY,
    progress: Progress = silent,
) -> dict[Part, BlockScores]:
    """Per-block metrics of validated `values`, one file of answers at a time."""
    info = pack.manifest.split(split)
    table = f"answers/{split}"
    results = {part: BlockScores({}) for part in parts}
    pieces = tracked(pack.store.pieces(table), "Scoring", len(pack.store.shards(table)), progress)
    for answers in pieces:
        for part, track, rows in _selections(answers, pack.manifest, parts):
            slots = rows["query_id"].to_numpy() - info.first_query_id
            blocks = rows["block"].to_numpy()
            first = int(blocks.min())
            span = slice(first, int(blocks.max()) + 1)
            for run, run_values in enumerate(values):
                metrics = _measure(track, run_values[slots], rows, blocks - first, backend)
                for metric, per_block in metrics.items():
                    blank = np.full((len(values), info.blocks), np.nan)
                    results[part].values.setdefault((track, metric), blank)[run, span] = per_block
    return results


def _selections(
    answers: pa.Table, manifest: Manifest, parts: Sequence[Part]
) -> Iterator[tuple[Part, str, pa.Table]]:
    """The rows of each part and track, and of each slice of a temporal track."""
    numbers = answers.select(
        [name for name in ("query_id", "block", "label", "group") if name in answers.column_names]
    )
    in_part = {part: True if part == "all" else _equals(answers["part"], part) for part in parts}
    slices = {"": True}
    if manifest.task == "temporal":
        repeated = answers["repeated"].to_numpy()
        slices |= {":new": ~repeated, ":repeated": repeated}
    for track in manifest.tracks:
        in_track = _equals(answers["track"], track)
        for part in parts:
            for suffix, in_slice in slices.items():
                if (chosen := in_track & in_part[part] & in_slice).any():
                    yield part, track + suffix, numbers.filter(chosen)


def _equals(column: pa.ChunkedArray, value: str) -> np.ndarray:
    """Compare a dictionary column by its codes, without spelling out millions of strings."""
    codes = [
        chunk.indices.to_numpy() == chunk.dictionary.index(value).as_py() for chunk in column.chunks
    ]
    return np.concatenate(codes)


def _measure(
    track: str, scores: np.ndarray, rows: pa.Table, blocks: np.ndarray, backend: Backend
) -> Metrics:
    labels, count = rows["label"].to_numpy(), int(blocks.max()) + 1
    if track == "nodes":
        return node_metrics(scores, labels, blocks, count)
    if track.startswith("ranking"):
        return ranking_metrics(scores, labels, blocks, rows["group"].to_numpy(), count, backend)
    return binary_metrics(scores, labels, blocks, count, backend)
