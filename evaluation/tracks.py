"""How each kind of track is measured. A track's record names one of these functions.

Each gets what the task's judge gave every row of the track in one run, those rows of the answers,
and their blocks, counted from 0. A measure that also returns `ROWS` is a mean over rows, and not
over blocks.
"""

import numpy as np
import pyarrow as pa

from ..packs.metrics import ACCURACY, SHARED_HITS
from ..submissions.formats import PredictionFormat
from .backend import Backend
from .blocks import ROWS, weighted_units
from .metrics import Metrics, binary_metrics, node_metrics, ranking_metrics, shared_metrics


def own_values(
    values: np.ndarray,
    slots: np.ndarray,
    answers: pa.Table,
    expected: PredictionFormat,
    backend: Backend,
) -> np.ndarray:
    """The judge of tasks in which an answer gets the value of its query, whose place is `slots`."""
    return values[slots]


def measure_pairs(
    scores: np.ndarray, rows: pa.Table, blocks: np.ndarray, backend: Backend
) -> Metrics:
    """Every positive of a block against every negative of it."""
    return binary_metrics(scores, rows["label"].to_numpy(), blocks, _count(blocks), backend)


def measure_pairs_of_grid(
    scores: np.ndarray, rows: pa.Table, blocks: np.ndarray, backend: Backend
) -> Metrics:
    """The same, and Hits@K within each block, which is a graph."""
    order, labels = np.argsort(blocks, kind="stable"), rows["label"].to_numpy()
    each = [
        shared_metrics(scores[own], labels[own], np.zeros_like(own), 1, backend)
        for own in np.split(order, np.cumsum(np.bincount(blocks))[:-1])
    ]
    hits = {m.name: np.concatenate([one[m.name] for one in each]) for m in SHARED_HITS.values()}
    return measure_pairs(scores, rows, blocks, backend) | hits


def measure_pairs_of_one_graph(
    scores: np.ndarray, rows: pa.Table, blocks: np.ndarray, backend: Backend
) -> Metrics:
    """The same, and Hits@K of all the positives among all the negatives, as papers give it."""
    whole = measure_shared_negatives(scores, rows, blocks, backend)
    # Weighted here, since returning `ROWS` would also weight AU-ROC and AP.
    hits = {m.name: weighted_units(whole[m.name], whole[ROWS]) for m in SHARED_HITS.values()}
    return measure_pairs(scores, rows, blocks, backend) | hits


def measure_groups(
    scores: np.ndarray, rows: pa.Table, blocks: np.ndarray, backend: Backend
) -> Metrics:
    """Each positive against the negatives that were drawn for it."""
    labels, groups = rows["label"].to_numpy(), rows["group"].to_numpy()
    return ranking_metrics(scores, labels, blocks, groups, _count(blocks), backend)


def measure_own_negatives(
    scores: np.ndarray, rows: pa.Table, blocks: np.ndarray, backend: Backend
) -> Metrics:
    """The same, as a plain mean over the positives."""
    positives = np.bincount(blocks[rows["label"].to_numpy() == 1], minlength=_count(blocks))
    return measure_groups(scores, rows, blocks, backend) | {ROWS: positives}


def measure_shared_negatives(
    scores: np.ndarray, rows: pa.Table, blocks: np.ndarray, backend: Backend
) -> Metrics:
    """Each positive against the negatives of every block."""
    return shared_metrics(scores, rows["label"].to_numpy(), blocks, _count(blocks), backend)


def measure_accuracy(
    predicted: np.ndarray, rows: pa.Table, blocks: np.ndarray, backend: Backend
) -> Metrics:
    """As a plain mean over the nodes."""
    accuracy = measure_classes(predicted, rows, blocks, backend)[ACCURACY.name]
    return {ACCURACY.name: accuracy, ROWS: np.bincount(blocks)}


def measure_classes(
    predicted: np.ndarray, rows: pa.Table, blocks: np.ndarray, backend: Backend
) -> Metrics:
    return node_metrics(predicted, rows["label"].to_numpy(), blocks, _count(blocks))


def measure_all_classes(
    predicted: np.ndarray, rows: pa.Table, blocks: np.ndarray, backend: Backend
) -> Metrics:
    """Values whose mean is the score of all the nodes together."""
    return node_metrics(predicted, rows["label"].to_numpy(), blocks, _count(blocks), pooled=True)


def _count(blocks: np.ndarray) -> int:
    return int(blocks.max()) + 1
