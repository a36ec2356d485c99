"""Predictions with one value for each query: a score, or a class."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import PredictionError
from .formats import ID_COLUMN, ID_NAMES, MAX_RUNS, PredictionFormat
from .rows import Batches, PredictionRows, as_numbers
from .validation import Fault, Validation, missing_queries, unusable_scores


class Scores(PredictionFormat):
    """Validated, these have the shape (runs, queries)."""

    stored_as: type = np.float64

    def describe(self) -> str:
        return (
            f"The columns {ID_COLUMN} and {self.column}, with a row for each of the "
            f"{self.info.queries:,} {self.split} queries. For several runs, {self.column}_1 to "
            f"{self.column}_{MAX_RUNS}."
        )

    def from_rows(self, rows: PredictionRows) -> np.ndarray:
        ids, runs = rows.find(ID_NAMES), self._run_columns(rows)
        if ids is None or not runs:
            stem = self.column
            raise rows.missing_columns(
                f"{ID_COLUMN} and {stem} (or {stem}_1 to {stem}_{MAX_RUNS} for several runs)"
            )
        validation = Validation(self, rows.label, rows.unit)
        return self._collect(rows.batches([ids], runs), len(runs), validation)

    def from_python(self, predictions: Any) -> np.ndarray:
        values, queries = as_numbers(predictions), self.info.queries
        runs = values.T if values.ndim == 2 else values[None]
        if runs.ndim != 2 or runs.shape[1] != queries or not 1 <= len(runs) <= MAX_RUNS:
            raise PredictionError(
                f"The array has shape {values.shape}, but the {self.split} split of "
                f"{self.manifest.ref} needs ({queries},), or ({queries}, runs) with up to "
                f"{MAX_RUNS} runs: one value for each row of pack.queries('{self.split}'), in that "
                "order."
            )
        positions = np.arange(queries)
        batch = [positions + self.info.first_query_id, *runs], positions
        return self._collect(iter([batch]), len(runs), Validation(self, "The array", "index"))

    def to_tables(self, values: np.ndarray) -> Iterator[pa.Table]:
        ids = self.info.first_query_id + np.arange(self.info.queries)
        numbered = [f"{self.column}_{run + 1}" for run in range(len(values))]
        names = numbered if len(values) > 1 else [self.column]
        yield pa.table([ids, *values.astype(self.stored_as, copy=False)], [ID_COLUMN, *names])

    def _usable(self, run: np.ndarray) -> np.ndarray:
        return np.isfinite(run)

    def _unusable(self) -> Fault:
        return unusable_scores()

    def _run_columns(self, rows: PredictionRows) -> list[int]:
        """Where each run's values are."""
        matches = (re.fullmatch(rf"{self.column}_?(\d*)", name) for name in rows.header)
        runs = {index: int(match[1] or -1) for index, match in enumerate(matches) if match}
        if len(set(runs.values())) < len(runs):
            raise rows.column_twice()
        if -1 in runs.values() and len(runs) > 1:
            raise PredictionError(
                f"{rows.label} has both '{self.column}' and numbered runs, so it is unclear which "
                "to score. Keep one or the other."
            )
        if len(runs) > MAX_RUNS:
            raise PredictionError(
                f"{rows.label} has {len(runs)} runs, and the limit is {MAX_RUNS}."
            )
        return sorted(runs, key=runs.__getitem__)

    def _collect(self, batches: Batches, runs: int, validation: Validation) -> np.ndarray:
        first, queries = self.info.first_query_id, self.info.queries
        values, seen = np.empty((runs, queries)), np.zeros(queries, bool)
        unusable, missing = self._unusable(), missing_queries()
        repeated = Fault(
            "Repeated query ids",
            "Write one row for each query, and check that no spreadsheet or float32 cast rounded "
            "the ids.",
        )
        for (ids, *columns), positions in batches:
            usable = np.logical_and.reduce([*map(self._usable, columns)])
            unusable.add(~usable, validation.at_row, ids, positions)
            known = validation.known_rows(ids, positions)
            ids, positions = ids[known], positions[known]
            slots = ids - first
            repeated.add(seen[slots] | _repeats(slots), validation.at_row, ids, positions)
            seen[slots] = True
            for run, column in zip(values, columns, strict=True):
                run[slots] = column[known]
        absent = np.flatnonzero(~seen) + first
        missing.add(absent, "{}", absent)
        validation.finish(unusable, repeated, missing)
        return values


class Labels(Scores):
    """The same, where a value is one of the pack's classes."""

    column = "label"
    stored_as = np.int32

    def _usable(self, run: np.ndarray) -> np.ndarray:
        return (run >= 0) & (run < self.manifest.classes) & (run == np.trunc(run))

    def _unusable(self) -> Fault:
        return Fault(
            f"Labels that are not whole numbers from 0 to {self.manifest.classes - 1}",
            "Give each node its predicted class, not a probability.",
        )


def _repeats(slots: np.ndarray) -> np.ndarray:
    """Which entries equal an earlier one."""
    repeated = np.zeros(len(slots), bool)
    if not np.diff(np.sort(slots)).all():
        repeated[:] = True
        repeated[np.unique(slots, return_index=True)[1]] = False
    return repeated
