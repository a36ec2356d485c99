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
