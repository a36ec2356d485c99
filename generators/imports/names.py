"""Names in a file, kept as text and numbered from 0."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa

from ...packs.tables import Column

MAX_NAME_LENGTH = 1000
_INTEGER = re.compile(r"-?[0-9]{1,30}")
_FLOAT = re.compile(r"-?[0-9]{1,30}(\.[0-9]*)?([eE]\+?[0-9]{1,2})?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def number_names(columns: Sequence[Column]) -> tuple[list[str], list[np.ndarray]]:
    """The distinct names in order (by value, if all are integers), and each column as numbers.

    `NA` is a name, and `007` is not `7`.
    """
    encoded = [column.values.dictionary_encode(null_encoding="encode") for column in columns]
    spellings = [_spellings(*pair) for pair in zip(columns, encoded, strict=True)]
    meant = _integers_written_as_floats({name for names in spellings for name in names})
    spellings = [[meant.get(name, name) for name in names] for names in spellings]
    names = sorted({name for names in spellings for name in names})
    if all(map(_INTEGER.fullmatch, names)):
        names.sort(key=int)
    number = {name: index for index, name in enumerate(names)}
    return names, [
        np.array([number[name] for name in own], np.int64)[codes.indices.to_numpy()]
        for own, codes in zip(spellings, encoded, strict=True)
    ]


def _spellings(column: Column, encoded: pa.DictionaryArray) -> list[str]:
    names = []
    for code, value in enumerate(encoded.dictionary.to_pylist()):
        # macOS writes an accent as a character of its own.
        name = "" if value is None or value != value else unicodedata.normalize("NFC", str(value))
        if not name or len(name) > MAX_NAME_LENGTH or _CONTROL.search(name):
            problem = (
                f"A name has at most {MAX_NAME_LENGTH:,} characters, with no line break or control "
                "code. Is a quote left open?"
                if name
                else "Every row needs a name there. Correct the row, or remove it if it is a note "
                "or total."
            )
            raise column.fault(int(np.argmax(encoded.indices.to_numpy() == code)), problem)
        names.append(name)
    return names


def _integers_written_as_floats(names: set[str]) -> dict[str, str]:
    """pandas and NumPy write id 7 as 7.0 or 7e+00, sometimes in only one of the columns."""
    if not all(map(_FLOAT.fullmatch, names)):
        return {}
    values = {name: Decimal(name) for name in names if not _INTEGER.fullmatch(name)}
    if any(value != int(value) for value in values.values()):
        return {}
    return {name: str(int(value)) for name, value in values.items()}
