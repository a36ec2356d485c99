"""Reading a prediction file within limits that follow from the split it answers."""

from pathlib import Path

import numpy as np

from ..errors import PredictionError, TableError
from ..packs.manifest import Manifest
from ..tables import Limits, NumberReader, open_table
from .columns import find_columns, is_prediction_column
from .validation import Collector

MAX_COLUMNS = 64
MAX_BYTES_PER_ROW = 1024
MAX_DECOMPRESSED_BYTES = 8 * 2**30


def limits_for(manifest: Manifest) -> Limits:
    # Roomy enough that a file for the other split, or with a blank line after each row, is read
    # to its end and gets the message that fits it.
    rows = 2 * max(info.queries for info in manifest.splits.values()) + 100_000
    return Limits(rows, MAX_COLUMNS, min(MAX_DECOMPRESSED_BYTES, rows * MAX_BYTES_PER_ROW))


def read_predictions(
    manifest: Manifest, path: Path, split: str, label: str | None = None
) -> np.ndarray:
    """The file's values in query order, of shape (runs, queries)."""
    try:
        with open_table(path, is_prediction_column, limits_for(manifest), label) as table:
            id_index, run_indices = find_columns(table.header, manifest.task, table.label)
            collector = Collector(manifest, split, len(run_indices), table.label, table.unit)
            id_reader = NumberReader(whole=True)
            # pandas writes NaN as an empty field.
            run_readers = [NumberReader(blank=np.nan) for _ in run_indices]
            for ids, *runs in table.batches([id_index, *run_indices]):
                values = [reader.read(run) for reader, run in zip(run_readers, runs, strict=True)]
                collector.add(id_reader.read(ids), values, ids.positions)
    except TableError as error:
        raise PredictionError(str(error)) from error
    return collector.finish()
