"""What `torch.save` wrote, read without torch. Tensors come back as NumPy arrays."""

import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from .pickles import Unpickler, reading

_MAGIC = 0x1950A86A20F9469CFC6C


def read_torch_file(path: Path) -> Any:
    with reading(path, "a file that torch saved"):
        with path.open("rb") as file:
            zipped = file.read(2) == b"PK"
        return _read_zip(path) if zipped else _read_pickles(path)


def _read_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        (main,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))

        def storage(key: str, dtype: str, count: int) -> np.ndarray:
            content = archive.read(str(PurePosixPath(main).with_name("data") / key))
            return np.frombuffer(content, dtype, count)

        with archive.open(main) as file:
            return Unpickler(file, path, storage).load()


def _read_pickles(path: Path) -> Any:
    """The older form: five pickles in a row, and then the numbers of each tensor."""
    storages: dict[str, np.ndarray] = {}

    def storage(key: str, dtype: str, count: int) -> np.ndarray:
        return storages.setdefault(key, np.empty(count, dtype))

    with path.open("rb") as file:
        magic, _, _, content, keys = (Unpickler(file, path, storage).load() for _ in range(5))
        if magic != _MAGIC or sorted(keys) != sorted(storages):
            raise ValueError("it lacks torch's marks")
        for key in keys:
            file.read(8)  # the count again
            storages[key][:] = np.fromfile(file, storages[key].dtype, len(storages[key]))
    return content
