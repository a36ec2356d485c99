"""CSV for a spreadsheet, in which users' text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    writer = csv.writer(out := io.StringIO(), lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_inert(c) if isinstance(c, str) else c for c in row] for row in rows)
    return out.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, also after splitting at semicolons."""
    text = re.sub(r";(?=[\s\"]*[=+\-@])", ";'", text)
    return f"'{text}" if unicodedata.normalize("NFKC", text).startswith(_FORMULA_STARTS) else text
