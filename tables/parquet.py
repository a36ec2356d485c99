"""Parquet files, checked by their metadata before any row is decoded."""

import json
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..errors import TableError
from .source import Column, Limits, TableSource, normalise_name

_BATCH_ROWS = 1 << 17
_MAX_TEXT_BYTES = 1000


class ParquetSource(TableSource):
    def __init__(self, file: IO[bytes], limits: Limits, label: str) -> None:
        self.label = label
        self._handle = file
        self._metadata = pq.read_metadata(file)
        self._schema = self._metadata.schema.to_arrow_schema()
        self._counters = self._counting_indexes()
        self.header = [normalise_name(name) for name in [*self._schema.names, *self._counters]]
        self.width = len(self.header)
        groups = [self._metadata.row_group(i) for i in range(self._metadata.num_row_groups)]
        if self.width > limits.columns:
            raise self.too_large("columns", limits.columns)
        if sum(group.num_rows for group in groups) > limits.rows:
            raise self.too_large("rows", limits.rows)
        if sum(group.total_byte_size for group in groups) > limits.bytes:
            raise self.too_large("bytes once decompressed", limits.bytes)

    def batches(self, indices: Sequence[int]) -> Iterator[list[Column]]:
        stored = [index for index in indices if index < len(self._schema)]
        fields = [self._schema.field(index) for index in stored]
        for field in fields:
            if pa.types.is_nested(field.type) or pa.types.is_fixed_size_binary(field.type):
                raise TableError(
                    f"{self.label}: column '{field.name}' has type {field.type}. "
                    "Write one plain number or text in each row."
                )
        names = [field.name for field in fields]
        # Text stays dictionary-encoded until its length is known: one long value, repeated in
        # every row, costs nothing on disk.
        file = pq.ParquetFile(self._handle, metadata=self._metadata, read_dictionary=names)
        done = 0
        for batch in file.iter_batches(_BATCH_ROWS, columns=names):
            positions = np.arange(done + 1, done + len(batch) + 1)
            done += len(batch)
            values = {i: self._decode(batch[name]) for i, name in zip(stored, names, strict=True)}
            for index, (start, step) in enumerate(self._counters.values(), len(self._schema)):
                values[index] = pa.array(start + step * (positions - 1))
            yield [Column(self.column_name(i), values[i], positions, self) for i in indices]

    def _counting_indexes(self) -> dict[str, tuple[np.int64, np.int64]]:
        """pandas keeps an index of evenly spaced ids as its start and step, and not as a column."""
        notes = (self._metadata.metadata or {}).get(b"pandas", b"{}")
        try:
            return {
                str(index["name"]): (np.int64(int(index["start"])), np.int64(int(index["step"])))
                for index in json.loads(notes).get("index_columns", [])[:1]
                if isinstance(index, dict) and index["name"] not in (None, *self._schema.names)
            }
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            raise TableError(
                f"{self.label} has pandas metadata that cannot be read. Write the file again."
            ) from error

    def _decode(self, values: pa.Array) -> pa.Array:
        if not pa.types.is_dictionary(values.type):
            return values
        if (pc.max(pc.binary_length(values.dictionary)).as_py() or 0) > _MAX_TEXT_BYTES:
            raise self.too_large("bytes in one value", _MAX_TEXT_BYTES)
        return values.dictionary_decode().cast(pa.string())
