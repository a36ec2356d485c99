"""Tables about a static graph's nodes: their features and their labels."""

import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse as sp

from ...errors import TableError
from ...packs.pairs import pair_keys
from ...tables import Column, MemorySource, NumberReader, TableSource, open_table
from .column_names import matching
from .edges import number_matrix
from .formats import JSON_START, as_format
from .names import number_names
from .splits import given_parts, holds_parts, read_parts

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
    notes: list[str]


@dataclass(frozen=True)
class Labels:
    nodes: list[Column]
    """One for each file."""
    classes: np.ndarray
    """Each node's class, as a place in `names`."""
    names: list[str]
    parts: np.ndarray | None
    """Each node's split, if the file gives one."""
    notes: list[str]


def read_features(path: Path, linked: Column) -> Attributes:
    """Either a row for each entry (`node, feature[, value]`) or a row for each node."""
    with open_table(path, _is_known, formats=_FORMATS) as table:
        node, feature, value = _node_place(table, linked), *_places(table, "feature", "value")
        if node is not None and feature is not None:
            used = [node, feature, *([] if value is None else [value])]
            return Attributes(*_from_entries(table.read(used)), _notes(table, used))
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
        named = table.unused_columns([node, *matching(table.header or [], _NAMES["node"])])
        *features, nodes = table.read([*named, node])
        _require_distinct(nodes, "Is the first column the node's name? Each node gets one row.")
        matrix = number_matrix([NumberReader() for _ in named], [*features, nodes])
        return Attributes(nodes, sp.csr_array(matrix), _notes(table, [*named, node]))


def read_labels(paths: Sequence[Path], linked: Column, with_split: bool) -> Labels:
    """From one file, or one for each split. `linked` holds names from the edge list."""
    files = [_read_label_file(path, linked, with_split) for path in paths]
    nodes, labels, parts, notes = zip(*files, strict=True)
    names, classes = number_names(labels)
    if not 2 <= len(names) <= MAX_CLASSES:
        raise TableError(
            f"{paths[0]} has {len(names):,} distinct labels, and a node task takes "
            f"2 to {MAX_CLASSES:,}. Are its columns node,label, in that order?"
        )
    given = given_parts([*map(str, paths)], [*map(len, classes)], parts)
    return Labels(list(nodes), np.concatenate(classes), names, given, [*chain(*notes)])


def _read_label_file(
    path: Path, linked: Column, with_split: bool
) -> tuple[Column, Column, np.ndarray | None, list[str]]:
    """An empty label is none."""
    with open_table(path, _is_known, formats=_FORMATS) as table:
        node, (label,) = _node_place(table, linked), _places(table, "label")
        if table.width == 2 and (node is None or label is None):
            node, label = (1, 0) if node == 1 or label == 0 else (0, 1)
        looser = matching(table.header or [], r"\w+_(label|class|category|target|type)")
        if label is None and len(looser) == 1:
            label = looser[0]
        if node is None or label is None:
            raise TableError(
                f"{table.label} has {table.describe_columns()}. Give it the header node,label."
            )
        split = matching(table.header or [], "split")[:with_split]
        used = [node, label, *(i for i in split if any(map(holds_parts, table.first_rows([i]))))]
        columns, notes = table.read(used), _notes(table, used)
    given = pc.binary_length(columns[1].values.cast("string").fill_null("")).to_numpy() > 0
    nodes, labels, *parts = (
        replace(c, values=c.values.filter(given), positions=c.positions[given]) for c in columns
    )
    _require_distinct(nodes, "Each node gets one label.")
    return nodes, labels, read_parts(parts[0]) if parts else None, notes


def _read_json(file: io.BufferedReader, label: str) -> TableSource:
    """An object that gives each node its label, its features' names, or its features' values."""
    document = json.load(file)
    if isinstance(document, list):
        return MemorySource(pa.Table.from_struct_array(pa.array(document)), label)
    nodes, values = list(document), list(document.values())
    if not isinstance(values[0], list | dict):
        return MemorySource(pa.table({"node": nodes, "label": values}), label)
    if _are_vectors(values):
        columns = {f"f{i}": list(column) for i, column in enumerate(zip(*values, strict=True))}
        table, form = pa.table({"node": nodes, **columns}), "the values of its features"
    else:
        entries = [
            {"node": node, "feature": str(feature), "value": value}
            for node, own in document.items()
            for feature, value in (own if isinstance(own, dict) else dict.fromkeys(own, 1)).items()
        ]
        table, form = pa.Table.from_pylist(entries), "the features that it has"
    source = MemorySource(table, label)
    source.notes = [f"{label} was read as listing, for each node, {form}."]
    return source


def _are_vectors(lists: list[list[object]]) -> bool:
    """Lists of one length are vectors, unless each could be a set of features' names."""
    if not all(isinstance(own, list) and len(own) == len(lists[0]) for own in lists):
        return False
    return any(
        len(set(own)) < len(own) or any(isinstance(value, float) for value in own) for own in lists
    )


_FORMATS = {JSON_START: as_format("JSON", _read_json)}


def _notes(table: TableSource, used: list[int]) -> list[str]:
    unused = table.list_columns(table.unused_columns(used))
    return [*table.notes, *[f"Columns of {table.label} not used: {unused}."] * bool(unused)]


def _from_entries(columns: list[Column]) -> tuple[Column, sp.csr_array]:
    nodes, features, *weights = columns
    names, (index,) = number_names([features])
    if all(re.fullmatch(r"0|[1-9]\d{0,6}", name) for name in names):
        index = np.array(names, np.int64)[index]  # numbered features keep their numbers
    values = (
        number_matrix([NumberReader()], weights)[:, 0]
        if weights
        else np.ones(len(index), np.float32)
    )
    entries = pair_keys(number_names([nodes])[1][0], index)
    _require_no_repeat(
        entries, features, "This node already has this feature. List each entry once."
    )
    return nodes, sp.csr_array((values, (np.arange(len(index)), index)))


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


def _node_place(table: TableSource, linked: Column) -> int | None:
    """Of several columns such as `id` and `name`, the one whose names the edge list uses."""
    places = matching(table.header or [], _NAMES["node"])
    if len(places) < 2:
        return next(iter(places), None)
    names = linked.values.cast(pa.string())
    shared = [pc.is_in(c.values.cast(pa.string()), names).true_count for c in table.read(places)]
    return places[int(np.argmax(shared))]


def _places(table: TableSource, *roles: str) -> list[int | None]:
    places = {role: matching(table.header or [], _NAMES[role]) for role in roles}
    for role, found in places.items():
        if len(found) > 1:
            raise TableError(
                f"{table.label} has {table.describe_columns()}, "
                f"and several look like the {role}. Keep one."
            )
    return [next(iter(found), None) for found in places.values()]
