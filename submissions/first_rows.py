"""A quick look at the start of a prediction file, which costs little whatever the file holds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from ..errors import PredictionError, TableError
from ..packs.manifest import Manifest
from ..tables import open_table
from .formats import format_of
from .predictions import is_prediction_column, limits_for
from .rows import Batches, PredictionRows
from .validation import Validation


class _SeenEnough(Exception):
    """Nothing was wrong so far."""


def check_first_rows(manifest: Manifest, path: Path, split: str, name: str) -> None:
    """Raise `PredictionError` if the form, the columns or the first megabyte's ids are wrong.

    Parquet passes unread: its first rows alone can need any amount of memory.
    """
    expected, limits = format_of(manifest, split), limits_for(manifest)

    def unread(*_: object) -> NoReturn:
        raise _SeenEnough

    def first_batch(whole: Sequence[int], real: Sequence[int]) -> Batches:
        if not real:  # asked only for the ids, to word a refusal
            return rows.batches(whole, real)
        validation = Validation(expected, f"The start of {name}", rows.unit)
        if batch := next(rows.batches(whole, real), None):
            validation.known_rows(batch[0][0], batch[1])
        validation.finish()
        raise _SeenEnough

    try:
        with (
            suppress(_SeenEnough),
            open_table(
                path, is_prediction_column, limits, name.capitalize(), {b"PAR1": unread}
            ) as table,
        ):
            rows = PredictionRows.of_file(table)
            expected.from_rows(replace(rows, batches=first_batch))
    except TableError as error:
        raise PredictionError(str(error)) from error
