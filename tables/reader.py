"""Opening a table by its content; a file's name may say anything."""

import gzip
import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..errors import TableError
from .parquet import ParquetSource
from .source import Limits, TableSource
from .text import TextSource

# Real tables, even of constant scores, shrink less than 100 times: their ids differ.
MAX_EXPANSION = 200
_EXPANSION_GRACE = 32 * 2**20

FormatReader = Callable[[io.BufferedReader, str], TableSource]
"""Makes a table of a file's decompressed content. The second argument is the file's label."""

_SAVE, _UNPACK = "Save the table as CSV or Parquet", "Unpack it and give the table inside"
_OTHER_FORMATS = {
    rb"PK\x03\x04": f"a zip archive or an Excel workbook. {_SAVE}",
    rb"\xd0\xcf\x11\xe0": f"an Excel workbook. {_SAVE}",
    rb"\x93NUMPY": f"a NumPy array, which carries no ids. {_SAVE}",
    rb"MATLAB \d": f"a MATLAB file. {_SAVE}",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': f"JSON. {_SAVE}",
    rb"BZh\d1AY&SY": f"a bzip2 archive. {_UNPACK}",
    rb"\xfd7zXZ": f"an xz archive. {_UNPACK}",
    rb"(?s).{256}\0ustar": f"a tar archive. {_UNPACK}",
}


@contextmanager
def open_table(
    path: Path,
    is_known: Callable[[str], bool],
    limits: Limits = Limits(),  # noqa: B008 - frozen
    label: str | None = None,
    formats: Mapping[bytes, FormatReader] | None = None,
) -> Iterator[TableSource]:
    """`is_known` says which normalised names mark the header among title rows.

    `formats` adds readers, each under a pattern for the start of the files that it reads.
    """
    label = label or str(path)
    if not path.is_file():
        raise TableError(f"There is no file {label}. Check the path.")
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            zipped = file.peek(2).startswith(b"\x1f\x8b")

            def content() -> io.BufferedReader:
                raw = stack.enter_context(path.open("rb"))
                return io.BufferedReader(_Inflating(raw, limits, label)) if zipped else raw

            start = content().read(4096)
            for magic, read in (formats or {}).items():
                if re.match(magic, start):
                    yield read(content(), label)
                    return
            for magic, kind in _OTHER_FORMATS.items():
                if re.match(magic, start):
                    raise TableError(f"{label} is {kind}.")
            if not start.startswith(b"PAR1"):
                yield TextSource(content, is_known, limits, label)
            elif zipped:
                unzipped = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(content(), unzipped)
                yield ParquetSource(unzipped, limits, label)
            else:
                yield ParquetSource(file, limits, label)
    except (gzip.BadGzipFile, EOFError, zlib.error, pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise  # the machine's fault, not the file's
        raise _unreadable(label, error) from error


def _unreadable(label: str, error: Exception) -> TableError:
    if "invalid UTF8" in str(error):
        return TableError(f"{label} is not UTF-8 text. Save it as CSV in UTF-8.")
    if "straddl" in str(error):
        return TableError(f"{label} has a line of over 1 MB, or a quote that is never closed.")
    return TableError(
        f"{label} cannot be read ({str(error).strip()[:200]}). It was probably cut short or "
        "damaged on the way: write it again."
    )


class _Inflating(io.RawIOBase):
    """Gzip that stops early when a small file starts to become a huge one."""

    def __init__(self, raw: io.BufferedReader, limits: Limits, label: str) -> None:
        self._raw = raw
        self._gzip = gzip.GzipFile(fileobj=raw)
        self._limit = limits.bytes
        self._label = label

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._gzip.readinto(buffer)
        inflated = self._gzip.tell()
        if inflated > min(self._limit, _EXPANSION_GRACE + MAX_EXPANSION * self._raw.tell()):
            raise TableError(
                f"{self._label} expands past the limit of {self._limit:,} bytes, or to over "
                f"{MAX_EXPANSION} times its size, as no real table does. Check how it was written."
            )
        return count
