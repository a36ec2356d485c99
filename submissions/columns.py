"""The columns of a prediction table."""

import re
from collections.abc import Sequence

from ..errors import PredictionError
from ..packs.manifest import Task
from ..tables import normalise_name

ID_COLUMN = "query_id"
MAX_RUNS = 10
_ID_NAMES = (ID_COLUMN, "queryid")


def value_column(task: Task) -> str:
    return "label" if task == "node" else "score"


def run_columns(task: Task, runs: int) -> list[str]:
    stem = value_column(task)
    return [stem] if runs == 1 else [f"{stem}_{run}" for run in range(1, runs + 1)]


def is_prediction_column(name: str) -> bool:
    return name in _ID_NAMES or bool(re.fullmatch(r"(score|label)(_?\d+)?", name))


def find_columns(header: Sequence[object] | None, task: Task, label: str) -> tuple[int, list[int]]:
    """Where the ids are, and where each run's values are. Other columns are ignored."""
    stem = value_column(task)
    names = [normalise_name(name) for name in header or ()]
    ids = [index for index, name in enumerate(names) if name in _ID_NAMES]
    matches = {i: m for i, name in enumerate(names) if (m := re.fullmatch(rf"{stem}_?(\d*)", name))}
    if not ids or not matches:
        shown = ", ".join(name[:40] or "(unnamed)" for name in names[:12])
        raise PredictionError(
            f"{label} needs the columns {ID_COLUMN} and {stem} (or {stem}_1 to {stem}_{MAX_RUNS} "
            f"for several runs), but it has {shown or 'no header'}. Name them in its first row."
        )
    runs = {index: int(match[1]) if match[1] else -1 for index, match in matches.items()}
    if len(ids) > 1 or len(set(runs.values())) < len(runs):
        raise PredictionError(
            f"{label} has a column twice, so it is unclear which to use. Drop one."
        )
    if -1 in runs.values() and len(runs) > 1:
        raise PredictionError(
            f"{label} has both '{stem}' and numbered runs, so it is unclear which to score. "
            "Keep one or the other."
        )
    if len(runs) > MAX_RUNS:
        raise PredictionError(f"{label} has {len(runs)} runs, and the limit is {MAX_RUNS}.")
    return ids[0], sorted(runs, key=runs.__getitem__)
