"""Predictions in any accepted form, as one validated array in query order."""

from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..errors import PredictionError
from ..packs.manifest import Manifest
from .columns import ID_COLUMN, MAX_RUNS, find_columns
from .reader import read_predictions
from .validation import Collector

PredictionsLike: TypeAlias = str | PathLike[str] | pd.DataFrame | np.ndarray | Any
"""A file, a table with ids, or an array or tensor of shape (queries,) or (queries, runs)."""


def aligned(manifest: Manifest, predictions: PredictionsLike, split: str) -> np.ndarray:
    """The values, of shape (runs, queries). Raises `PredictionError` unless all are usable."""
    if isinstance(predictions, str | PathLike):
        return read_predictions(manifest, Path(predictions), split)
    if isinstance(predictions, pd.Series) and predictions.index.name == ID_COLUMN:
        predictions = predictions.to_frame("label" if manifest.task == "node" else "score")
    if isinstance(predictions, pd.DataFrame):
        return _from_frame(manifest, predictions, split)
    return _from_array(manifest, predictions, split)


def _from_frame(manifest: Manifest, frame: pd.DataFrame, split: str) -> np.ndarray:
    if frame.index.name == ID_COLUMN and ID_COLUMN not in frame:
        frame = frame.reset_index()
    id_index, run_indices = find_columns(list(frame.columns), manifest.task, "The table")
    ids = _numbers(frame.iloc[:, id_index])
    if not np.array_equal(ids, np.round(ids)):
        raise PredictionError(f"The table's {ID_COLUMN} column has empty or fractional values.")
    collector = Collector(manifest, split, len(run_indices), "The table", "row")
    runs = [_numbers(frame.iloc[:, index]) for index in run_indices]
    collector.add(ids.astype(np.int64), runs, np.arange(1, len(frame) + 1))
    return collector.finish()


def _from_array(manifest: Manifest, array: Any, split: str) -> np.ndarray:
    if hasattr(array, "detach"):  # a tensor, perhaps on a GPU, in a type that NumPy lacks
        array = array.detach().cpu().double()
    values = _numbers(array)
    info = manifest.split(split)
    runs = values.T if values.ndim == 2 else values[None]
    if runs.ndim != 2 or runs.shape[1] != info.queries or not 1 <= len(runs) <= MAX_RUNS:
        raise PredictionError(
            f"The array has shape {values.shape}, but the {split} split of {manifest.ref} needs "
            f"({info.queries},), or ({info.queries}, runs) with up to {MAX_RUNS} runs: one value "
            f"for each row of pack.queries('{split}'), in that order."
        )
    collector = Collector(manifest, split, len(runs), "The array", "index")
    positions = np.arange(info.queries)
    collector.add(positions + info.first_query_id, list(runs), positions)
    return collector.finish()


def _numbers(values: Any) -> np.ndarray:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"these are {array.dtype}")
        return array if array.dtype.kind in "iuf" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise PredictionError(
            f"Predictions must be numbers ({error}). Pass a file's path, a DataFrame or an array."
        ) from error
