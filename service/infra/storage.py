"""Packs, plots and prediction files: in a folder, or on S3 behind the same calls."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import fsspec

from ...errors import InputError
from ...packs.atomic import staged
from ...packs.extras import require_extra


class Storage:
    """Keys are relative paths. A key's content is written once, and appears whole."""

    def __init__(self, url: str, scratch: Path) -> None:
        protocol = fsspec.utils.get_protocol(url)
        if protocol not in ("file", "s3"):
            raise InputError(
                f"LINKBOARD_STORAGE_URL must be a folder or s3://BUCKET/PREFIX, not {url}."
            )
        if protocol == "s3":
            require_extra("cluster", "Storage on S3")
        # Other processes write too, so no listing may be remembered.
        self._fs, self._root = fsspec.core.url_to_fs(url, use_listings_cache=False)
        self.folder = Path(self._root) if protocol == "file" else None
        self._scratch = scratch
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)

    def put(self, key: str, source: Path, move: bool = False) -> None:
        if not self.folder:
            with _as_os_error():
                self._fs.put_file(str(source), self._path(key))
            return
        with staged(self.folder / key) as draft:
            (shutil.move if move else shutil.copyfile)(source, draft)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())  # the database is about to promise that this exists

    def get(self, key: str, target: Path) -> None:
        with staged(target) as draft, _as_os_error():
            self._fs.get_file(self._path(key), str(draft))

    def open(self, key: str) -> IO[bytes]:
        with _as_os_error():
            return (
                (self.folder / key).open("rb")
                if self.folder
                else self._fs.open(self._path(key), "rb")
            )

    def exists(self, key: str) -> bool:
        with _as_os_error():
            return self._fs.exists(self._path(key))

    def size(self, key: str) -> int:
        with _as_os_error():
            return self._fs.size(self._path(key))

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), _as_os_error():
            self._fs.rm_file(self._path(key))

    @contextmanager
    def local(self, key: str) -> Iterator[Path]:
        """The key's content as a file on this machine, for as long as the block runs."""
        if self.folder:
            (self.folder / key).stat()  # raise as a download would
            yield self.folder / key
            return
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            self.get(key, Path(folder) / "file")
            yield Path(folder) / "file"

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"


@contextmanager
def _as_os_error() -> Iterator[None]:
    """botocore's errors for an S3 that is down are not OSErrors, and jobs retry on those."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.startswith(("botocore", "aiohttp")):
            raise ConnectionError(f"the file storage failed: {error}") from error
        raise


def pack_key(digest: str, path: str) -> str:
    return f"packs/{digest}/{path}"


def plot_key(digest: str, name: str) -> str:
    return f"plots/{digest}/{name}"


def predictions_key(submission_id: str) -> str:
    return f"predictions/{submission_id}"
