"""Tables about a static graph's nodes: their features and their labels."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from scipy import sparse as sp

from ...errors import TableError
from ...tables import Column, NumberReader, TableSource, open_table
from .edges import number_matrix
from .names import number_names

MAX_CLASSES = 1000
_NAMES = {
    "node": r"node|node_?id|id|name|vertex|paper|paper_?id",
    "feature": r"feature|feature_?id|word|attribute",
    "value": r"value|weight|count",
    "label": r"label|class|category|target|y",
}


@dataclass(frozen=True)
class Attributes:
    """One row of `values` for each row of `nodes`."""

    nodes: Column
    values: sp.csr_array


def read_features(path: Path) -> Attributes:
    """Either a row for each entry (`node, feature[, value]`) or a row for each node."""
    with open_table(path, _is_known) as table:
        node, feature, value = (_place(table, role) for role in ("node", "feature", "value"))
        if node is not None and feature is not None:
            return _from_entries(table.read([node, feature, *([] if value is None else [value])]))
        if table.width <= (3 if node is None else 1):
            raise TableError(
                f"{table.label} has {table.describe_columns()}. Give it the header node,feature "
                "(and value, if any) for one entry a row, or node,f1,f2,... for one node a row."
            )
        if labels := {"label", "class"}.intersection(table.header or ()):
            raise TableError(
                f"{table.label} has a column '{labels.pop()}', which as a feature would give away "
                "the answers. Move it to the file for --labels, or rename it if it is a feature."
            )
        node = node or 0
        # An unnamed column is a row index or a trailing separator.
        named = [
            i for i, name in enumerate(table.header or ["?"] * table.width) if name and i != node
        ]
        *features, nodes = table.read([*named, node])
        _require_distinct(nodes, "Is the first column the node's name? Each node gets one row.")
        return Attributes(
            nodes, sp.csr_array(number_matrix([NumberReader() for _ in named], [*features, nodes]))
        )


def read_labels(path: Path) -> tuple[Column, np.ndarray, list[str]]:
    """The labelled nodes, each one's class, and the classes' names. An empty label is none."""
    with open_table(path, _is_known) as table:
        node, label = _place(table, "node"), _place(table, "label")
        if table.width == 2 and (node is None or label is None):
            node, label = (1, 0) if node == 1 or label == 0 else (0, 1)
        if node is None or label is None:
            raise TableError(
                f"{table.label} has {table.describe_columns()}. Give it the header node,label."
            )
        nodes, labels = table.read([node, label])
    given = pc.binary_length(labels.values.cast("string").fill_null("")).to_numpy() > 0
    nodes, labels = (
        replace(c, values=c.values.filter(given), positions=c.positions[given])
        for c in (nodes, labels)
    )
    _require_distinct(nodes, "Each node gets one label.")
    names, (classes,) = number_names([labels])
    if not 2 <= len(names) <= MAX_CLASSES:
        raise TableError(
            f"{path} has {len(names):,} distinct labels, and a node task takes "
            f"2 to {MAX_CLASSES:,}. Are its columns node,label, in that order?"
        )
    return nodes, classes, names


def _from_entries(columns: list[Column]) -> Attributes:
    nodes, features, *weights = columns
    names, (index,) = number_names([features])
    if all(re.fullmatch(r"0|[1-9]\d{0,6}", name) for name in names):
        index = np.array(names, np.int64)[index]  # numbered features keep their numbers
    values = (
        number_matrix([NumberReader()], weights)[:, 0]
        if weights
        else np.ones(len(index), np.float32)
    )
    entries = (number_names([nodes])[1][0] << 32) | index
    _require_no_repeat(
        entries, features, "This node already has this feature. List each entry once."
    )
    return Attributes(nodes, sp.csr_array((values, (np.arange(len(index)), index))))


def _require_distinct(nodes: Column, advice: str) -> None:
    _require_no_repeat(
        number_names([nodes])[1][0], nodes, f"That node has an earlier row. {advice}"
    )


def _require_no_repeat(keys: np.ndarray, column: Column, problem: str) -> None:
    first = np.zeros(len(keys), bool)
    first[np.unique(keys, return_index=True)[1]] = True
    if not first.all():
        raise column.fault(int(first.argmin()), problem)


def _is_known(name: str) -> bool:
    return any(re.fullmatch(pattern, name) for pattern in _NAMES.values())


def _place(table: TableSource, role: str) -> int | None:
    places = [i for i, name in enumerate(table.header or ()) if re.fullmatch(_NAMES[role], name)]
    if len(places) > 1:
        raise TableError(
            f"{table.label} has {table.describe_columns()}, "
            f"and several look like the {role}. Keep one."
        )
    return places[0] if places else None
