"""Checking a pack's files against its manifest."""

import hashlib
from pathlib import Path

from ..errors import DamagedPackError
from .manifest import FileEntry
from .parallel import ordered_map
from .progress import Progress, silent, tracked


def describe_file(path: Path) -> FileEntry:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    return FileEntry(sha256=digest.hexdigest(), size=path.stat().st_size)


def find_damage(files: dict[Path, FileEntry], progress: Progress = silent) -> dict[Path, str]:
    """What is wrong with each file that differs from its entry."""
    faults = tracked(ordered_map(_fault, files.items()), "Verifying files", len(files), progress)
    return {path: fault for fault, path in zip(faults, files, strict=True) if fault}


def require_intact(ref: str, files: dict[Path, FileEntry], progress: Progress = silent) -> None:
    if damage := find_damage(files, progress):
        named = "; ".join(f"{path} {fault}" for path, fault in list(damage.items())[:5])
        raise DamagedPackError(
            f"{ref} is damaged in {len(damage)} of its {len(files)} files: {named}. A transfer "
            "was cut or a file was edited. Download or build the pack again."
        )


def _fault(item: tuple[Path, FileEntry]) -> str | None:
    path, expected = item
    if not path.is_file():
        return "is missing"
    if (size := path.stat().st_size) != expected.size:
        return f"has {size:,} bytes instead of {expected.size:,}"
    if describe_file(path).sha256 != expected.sha256:
        return "does not match its SHA-256"
    return None
