"""A column that says which split each row belongs to."""

import numpy as np
import pyarrow as pa

from ...tables import Column

HISTORY, TRAIN, VAL, TEST = -1, 0, 1, 2
"""The parts of a given split. History may be learned from, and is never scored."""
PART_NAMES = {TRAIN: "training", VAL: "validation", TEST: "test"}
_WORDS = {
    **dict.fromkeys(("-1", "history"), HISTORY),
    **dict.fromkeys(("0", "train", "training"), TRAIN),
    **dict.fromkeys(("1", "val", "valid", "validation", "dev"), VAL),
    **dict.fromkeys(("2", "test", "testing"), TEST),
}


def part_named(value: object) -> int | None:
    return _WORDS.get(str(value).lower().removesuffix(".0"))


def holds_parts(values: pa.Array) -> bool:
    """Tells a column of splits from one that only has that name."""
    return any(part_named(value) is not None for value in values[:100].to_pylist())


def read_parts(column: Column) -> np.ndarray:
    encoded = column.values.dictionary_encode(null_encoding="encode")
    parts = [part_named(value) for value in encoded.dictionary.to_pylist()]
    codes = encoded.indices.to_numpy()
    if None in parts:
        raise column.fault(
            int(np.argmax(codes == parts.index(None))),
            "A split is train, val or test; or 0, 1 or 2. Correct the row, or leave the column "
            "out with --columns.",
        )
    return np.array(parts, np.int8)[codes]
