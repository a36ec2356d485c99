"""An edge list's columns, whatever their names and order."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...packs.tables import Column, NumberReader, open_table, shorten
from .roles import ColumnsOption, Roles, settle_roles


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
        notes = [f"Columns: {note} ({roles.basis})."]
        if table.comments:
            last = shorten(table.comments[-1])
            notes.append(f"Lines skipped above the table: {len(table.comments)}, ending {last!r}.")
        if {"u", "i", "ts", "idx"} <= set(header) and header.index("idx") not in places.values():
            places["idx"] = header.index("idx")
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


def number_matrix(readers: list[NumberReader], columns: list[Column]) -> np.ndarray:
    """The first columns, one for each reader, as finite float32 features."""
    matrix = np.empty((len(columns[0].values), len(readers)), np.float32)
    for index, (reader, column) in enumerate(zip(readers, columns, strict=False)):
        with np.errstate(over="ignore"):
            matrix[:, index] = reader.read(column)
        if not (finite := np.isfinite(matrix[:, index])).all():
            raise column.fault(int(finite.argmin()), "A feature must be a finite number.")
    return matrix
