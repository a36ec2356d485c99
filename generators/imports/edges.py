"""An edge list's columns, whatever their names and order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...tables import Column, NumberReader, TableSource, open_table, shorten
from .column_roles import ColumnsOption, Roles, settle_roles


@dataclass(frozen=True)
class EdgeColumns:
    src: Column
    dst: Column
    time: Column | None
    features: np.ndarray | None
    feature_rows: Column | None
    """In the paper's `ml_*.csv`, each event's row in the feature file beside it."""
    roles: Roles
    notes: list[str]


def read_edge_columns(
    path: Path, columns: str | None, temporal: bool, label: str | None = None
) -> EdgeColumns:
    told = ColumnsOption.parse(columns, temporal)
    with open_table(path, told.is_known, label=label) as table:
        roles = settle_roles(table, told, temporal)
        header = table.header or []
        places = {"src": roles.src, "dst": roles.dst}
        if roles.time is not None:
            places["time"] = roles.time
        note = ", ".join(f"{role} = {table.column_name(index)}" for role, index in places.items())
        note += f", features = {_listed(table, roles.features)}" * bool(roles.features)
        notes = [f"Columns: {note} ({roles.basis})."]
        if {"u", "i", "ts", "idx"} <= set(header) and header.index("idx") not in places.values():
            places["idx"] = header.index("idx")
        notes += _left_out(table, {*places.values(), *roles.features}, temporal)
        read = dict(zip(places, table.read(list(places.values())), strict=True))
        features = None
        if roles.features:
            # With the ends in each batch, the same rows count as empty as above.
            readers = [NumberReader() for _ in roles.features]
            batches = table.batches([*roles.features, *places.values()])
            features = np.concatenate([number_matrix(readers, batch) for batch in batches])
    return EdgeColumns(
        read["src"], read["dst"], read.get("time"), features, read.get("idx"), roles, notes
    )


def _left_out(table: TableSource, used: set[int], temporal: bool) -> list[str]:
    notes = []
    # An unnamed column is a row index or a trailing separator.
    named = [index for index, name in enumerate(table.header or ["?"] * table.width) if name]
    if unused := [index for index in named if index not in used]:
        advice = " To keep one, give it the role feature in --columns." * temporal
        notes.append(f"Columns not used: {_listed(table, unused)}.{advice}")
    if table.comments:
        last = shorten(table.comments[-1])
        notes.append(f"Lines skipped above the table: {len(table.comments)}, ending {last!r}.")
    return notes


def _listed(table: TableSource, indices: Sequence[int]) -> str:
    more = f" and {len(indices) - 4:,} more" * (len(indices) > 4)
    return ", ".join(shorten(table.column_name(index)) for index in indices[:4]) + more


def number_matrix(readers: list[NumberReader], columns: list[Column]) -> np.ndarray:
    """The first columns, one for each reader, as finite float32 features."""
    matrix = np.empty((len(columns[0].values), len(readers)), np.float32)
    for index, (reader, column) in enumerate(zip(readers, columns, strict=False)):
        with np.errstate(over="ignore"):
            matrix[:, index] = reader.read(column)
        if not (finite := np.isfinite(matrix[:, index])).all():
            raise column.fault(int(finite.argmin()), "A feature must be a finite number.")
    return matrix
