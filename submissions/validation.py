"""The rule that client and server share: every query once, with a usable value."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import PredictionError
from ..packs.manifest import Manifest

_SHOWN = 3


@dataclass
class _Fault:
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return ", ".join(self.examples) + (", ..." if self.count > len(self.examples) else "")


class Collector:
    """Puts batches of rows in query order, and keeps count of what is wrong with them."""

    def __init__(self, manifest: Manifest, split: str, runs: int, label: str, unit: str) -> None:
        self._manifest, self._split, self._label, self._unit = manifest, split, label, unit
        self._info = manifest.split(split)
        self._values = np.empty((runs, self._info.queries))
        self._seen = np.zeros(self._info.queries, bool)
        self._rows = 0
        self._unknown, self._repeated, self._unusable = _Fault(), _Fault(), _Fault()
        self._other_split: str | None = None

    def add(self, ids: np.ndarray, runs: Sequence[np.ndarray], positions: np.ndarray) -> None:
        self._rows += len(ids)
        slots = ids - self._info.first_query_id
        known = (slots >= 0) & (slots < self._info.queries)
        self._note(
            self._unusable, ~np.logical_and.reduce([*map(self._usable, runs)]), ids, positions
        )
        if not known.all():
            self._note(self._unknown, ~known, ids, positions)
            self._other_split = self._other_split or self._split_of(int(ids[known.argmin()]))
            slots, ids, positions = slots[known], ids[known], positions[known]
            runs = [run[known] for run in runs]
        self._note(self._repeated, self._seen[slots] | _repeats(slots), ids, positions)
        self._seen[slots] = True
        for target, run in zip(self._values, runs, strict=True):
            target[slots] = run

    def finish(self) -> np.ndarray:
        if problems := self._problems():
            raise PredictionError(
                f"{self._label} does not fit the {self._split} split of {self._manifest.ref}. "
                + " ".join(problems)
            )
        return self._values

    def _problems(self) -> list[str]:
        if not self._rows:
            return [f"It has no data rows, and {self._info.queries:,} are expected."]
        if self._unknown.count == self._rows:
            return [self._foreign()]
        missing = np.flatnonzero(~self._seen)
        absent = _Fault(
            len(missing), [str(self._info.first_query_id + i) for i in missing[:_SHOWN]]
        )
        if self._manifest.task == "node":
            unusable = (
                f"Labels that are not whole numbers from 0 to {self._manifest.classes - 1}",
                "Give each node its predicted class, not a probability.",
            )
        else:
            unusable = (
                "Scores that are empty, NaN or infinite",
                "The model probably diverged or skipped them; give each a finite number.",
            )
        findings = (
            (self._unusable, *unusable),
            (self._unknown, "Unknown query ids", "Take the ids from this split's queries."),
            (
                self._repeated,
                "Repeated query ids",
                "Write one row for each query, and check that no spreadsheet or float32 cast "
                "rounded the ids.",
            ),
            (absent, "Missing query ids", "Every query needs a row."),
        )
        return [
            f"{what}: {fault.count:,} ({fault}). {fix}"
            for fault, what, fix in findings
            if fault.count
        ]

    def _foreign(self) -> str:
        if self._other_split:
            scorer = f"`linkboard evaluate --split {self._other_split}`"
            if self._other_split == "test" and self._manifest.answers == "hidden":
                scorer = "`linkboard submit`"
            return (
                f"Its query ids are those of the {self._other_split} split. Predict "
                f"queries('{self._split}'), or score this file with {scorer}."
            )
        first = self._info.first_query_id
        return (
            f"All {self._rows:,} of its query ids are unknown ({self._unknown}); they should run "
            f"from {first} to {first + self._info.queries - 1}. It was made for another pack or "
            "version, or its rows were renumbered. Take the ids from this version's queries."
        )

    def _split_of(self, query_id: int) -> str | None:
        for name, info in self._manifest.splits.items():
            if 0 <= query_id - info.first_query_id < info.queries:
                return name
        return None

    def _usable(self, run: np.ndarray) -> np.ndarray:
        if self._manifest.task == "node":
            return (run >= 0) & (run < self._manifest.classes) & (run == np.trunc(run))
        return np.isfinite(run)

    def _note(self, fault: _Fault, bad: np.ndarray, ids: np.ndarray, positions: np.ndarray) -> None:
        rows = np.flatnonzero(bad)
        fault.count += len(rows)
        for row in rows[: _SHOWN - len(fault.examples)]:
            fault.examples.append(f"{ids[row]} at {self._unit} {positions[row]}")


def _repeats(slots: np.ndarray) -> np.ndarray:
    """Which entries equal an earlier one."""
    repeated = np.zeros(len(slots), bool)
    if not np.diff(np.sort(slots)).all():
        repeated[:] = True
        repeated[np.unique(slots, return_index=True)[1]] = False
    return repeated
