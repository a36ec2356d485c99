"""What a task's predictions look like. Each task's record names one subclass."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..packs.manifest import Manifest
from .rows import PredictionRows

ID_COLUMN = "query_id"
ID_NAMES = (ID_COLUMN, "queryid")
MAX_RUNS = 10
ROWS_AT_ONCE = 1 << 20


class PredictionFormat(ABC):
    """Turns predictions into one validated array: by run, and then by query in the pack's order."""

    column = "score"
    """The name of the column of predicted values."""

    def __init__(self, manifest: Manifest, split: str) -> None:
        self.manifest, self.split, self.info = manifest, split, manifest.split(split)

    @property
    def most_rows_per_query(self) -> int:
        return 1

    @abstractmethod
    def describe(self) -> str:
        """The file's columns and rows, for someone about to write one."""

    @abstractmethod
    def blind_guess(self) -> dict[str, Any]:
        """The values, by column, of a row that is a valid answer to any query."""

    def sample_tables(self) -> Iterator[pa.Table]:
        """The rows of a file that can be scored, and knows nothing, a piece at a time."""
        first, guess = self.info.first_query_id, self.blind_guess()
        for start in range(0, self.info.queries, ROWS_AT_ONCE):
            ids = first + np.arange(start, min(start + ROWS_AT_ONCE, self.info.queries))
            yield pa.table({ID_COLUMN: ids} | {c: np.full(len(ids), v) for c, v in guess.items()})

    @abstractmethod
    def from_rows(self, rows: PredictionRows) -> np.ndarray:
        """Raises `PredictionError` unless every query is answered usably."""

    @abstractmethod
    def from_python(self, predictions: Any) -> np.ndarray:
        """The same, for what has no ids and is in query order."""

    @abstractmethod
    def to_python(self, values: np.ndarray) -> Any:
        """Validated predictions in the form that users get, and can hand back."""

    @abstractmethod
    def to_tables(self, values: np.ndarray) -> Iterator[pa.Table]:
        """Validated predictions as the rows of a file, a piece at a time."""


def format_of(manifest: Manifest, split: str) -> PredictionFormat:
    return manifest.task_record.predictions(manifest, split)
