"""Work in progress as plain arrays: `torch.save` would be a pickle."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...packs.atomic import staged


def save_arrays(path: Path | None, arrays: Mapping[str, np.ndarray]) -> None:
    if path is not None:
        with staged(path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)


def load_arrays(path: Path | None) -> dict[str, np.ndarray]:
    """Empty if nothing whole was saved, so that the work is simply done again."""
    if path is None:
        return {}
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return dict(arrays)
    except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
        return {}
