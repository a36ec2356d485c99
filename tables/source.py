"""What every kind of table looks like once it is open."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..errors import TableError


@dataclass(frozen=True)
class Limits:
    rows: int = 200_000_000
    columns: int = 100_000
    bytes: int = 16 * 2**30
    """After decompression."""


@dataclass(frozen=True)
class Column:
    """Some rows of one column, with what an error needs to point at a value."""

    name: str
    values: pa.Array
    positions: np.ndarray
    source: "TableSource"

    def is_text(self) -> bool:
        return pa.types.is_string(self.values.type) or pa.types.is_large_string(self.values.type)

    def fault(self, row: int, problem: str) -> TableError:
        value = self.values[row].as_py()
        held = "is empty" if value in (None, "") else f"holds {shorten(str(value))!r}"
        return TableError(
            f"{self.source.label}, {self.source.unit} {self.positions[row]:,}: "
            f"column '{self.name}' {held}. {problem}"
        )


class TableSource(ABC):
    label: str
    unit = "row"
    separator: str | None = None
    header: list[str] | None
    """Column names after `normalise_name`; None if the file has no header."""
    width: int
    comments: Sequence[str] = ()
    """The comment and title lines above the table."""
    notes: Sequence[str] = ()
    """What the user should know of how the file became a table."""

    @abstractmethod
    def batches(self, indices: Sequence[int]) -> Iterator[list[Column]]:
        """The chosen columns, a bounded number of rows at a time, without empty rows."""

    def read(self, indices: Sequence[int]) -> list[Column]:
        batches = list(self.batches(indices))
        if not any(len(batch[0].values) for batch in batches):
            raise TableError(f"{self.label} has no data rows. Did its export fail?")
        positions = np.concatenate([batch[0].positions for batch in batches])
        return [
            Column(
                parts[0].name, pa.concat_arrays([part.values for part in parts]), positions, self
            )
            for parts in zip(*batches, strict=True)
        ]

    def first_rows(self, indices: Sequence[int]) -> list[pa.Array]:
        """The values of the first batch, for a look at what some columns hold."""
        return [column.values for column in next(self.batches(indices), [])]

    def column_name(self, index: int) -> str:
        named = self.header is not None and index < len(self.header)
        return (self.header[index] if self.header and named else "") or str(index + 1)

    def describe_columns(self) -> str:
        if self.header is None:
            return f"{self.width} column{'s' * (self.width > 1)} and no header"
        names = ", ".join(shorten(name) or "(unnamed)" for name in self.header[:12])
        return f"the columns {names}" + (", ..." if len(self.header) > 12 else "")

    def list_columns(self, indices: Sequence[int]) -> str:
        more = f" and {len(indices) - 12:,} more" * (len(indices) > 12)
        return ", ".join(shorten(self.column_name(index)) for index in indices[:12]) + more

    def unused_columns(self, used: Collection[int | None]) -> list[int]:
        """Without the unnamed ones under a header: a row index, or a trailing separator."""
        names = self.header or ["?"] * self.width
        return [index for index, name in enumerate(names) if name and index not in used]

    def too_large(self, what: str, limit: int, cause: str = "") -> TableError:
        return TableError(
            f"{self.label} has more than {limit:,} {what}, which is the limit. {cause}"
            "Check that it is the file you meant, and leave out what is not needed."
        )


def normalise_name(name: object) -> str:
    """`Query ID`, `query-id`, ` QUERY_ID` and RecBole's `query_id:token` are one name."""
    plain = re.sub(r"[\s_-]+", "_", str(name).strip().strip('"').strip().lower())
    return re.sub(r":(token|float)(_seq)?$", "", plain)


def shorten(text: str, length: int = 40) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."
