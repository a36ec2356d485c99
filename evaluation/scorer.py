"""The one scorer, which the Python interface, the command and the workers all call."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import get_args

import numpy as np
import pyarrow as pa

from ..errors import InputError
from ..packs.load import PackLike, load
from ..packs.manifest import Manifest
from ..packs.pack import Pack
from ..packs.progress import Progress, silent, tracked
from ..packs.tasks.records import Rows, Track
from ..submissions.formats import format_of
from ..submissions.predictions import PredictionsLike, aligned
from ..submissions.report import Part, Report
from .backend import NUMPY, Backend, choose_backend
from .blocks import ROWS, BlockScores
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
    manifest, expected, table = pack.manifest, format_of(pack.manifest, split), f"answers/{split}"
    results = {part: BlockScores({}) for part in parts}
    pieces = tracked(pack.store.pieces(table), "Scoring", len(pack.store.shards(table)), progress)
    for answers in pieces:
        slots = answers["query_id"].to_numpy() - expected.info.first_query_id
        judge = manifest.task_record.judge
        judged = [judge(run, slots, answers, expected, backend) for run in values]
        numbers = answers.select([f.name for f in answers.schema if pa.types.is_integer(f.type)])
        for part, name, track, chosen in _selections(answers, manifest, parts):
            rows = numbers.filter(chosen)
            blocks = rows["block"].to_numpy()
            first = int(blocks.min())
            span = slice(first, int(blocks.max()) + 1)
            for run, run_values in enumerate(judged):
                metrics = track.measure(run_values[chosen], rows, blocks - first, backend)
                if manifest.graphs > 1:  # every graph of a grid weighs the same
                    metrics.pop(ROWS, None)
                for metric, per_block in metrics.items():
                    blank = np.full((len(values), expected.info.blocks), np.nan)
                    results[part].values.setdefault((name, metric), blank)[run, span] = per_block
    return results


def _selections(
    answers: pa.Table, manifest: Manifest, parts: Sequence[Part]
) -> Iterator[tuple[Part, str, Track, np.ndarray]]:
    """The rows of each part and track, and of each slice of a track, named as in `random:new`."""
    in_part = {part: _matching(answers, {} if part == "all" else {"part": part}) for part in parts}
    slices: dict[str, Rows] = {"": {}}
    slices |= {f":{name}": rows for name, rows in manifest.task_record.slices.items()}
    in_slice = {suffix: _matching(answers, rows) for suffix, rows in slices.items()}
    for track in manifest.track_records:
        in_track = _matching(answers, {"track": track.name} if track.rows is None else track.rows)
        for part, suffix in product(parts, slices):
            if (chosen := in_track & in_part[part] & in_slice[suffix]).any():
                yield part, track.name + suffix, track, chosen


def _matching(answers: pa.Table, rows: Rows) -> np.ndarray:
    chosen = np.ones(len(answers), bool)
    for column, value in rows.items():
        chosen &= np.concatenate([_equals(chunk, value) for chunk in answers[column].chunks])
    return chosen


def _equals(values: pa.Array, value: object) -> np.ndarray:
    if pa.types.is_dictionary(values.type):  # by its codes, without spelling out millions of texts
        return values.indices.to_numpy() == values.dictionary.index(value).as_py()
    return values.to_numpy(zero_copy_only=False) == value
