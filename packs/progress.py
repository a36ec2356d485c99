"""How long work reports itself, without knowing who is watching."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Progress = Callable[[str, int, int], None]
"""Called with a stage's label, the units done, and the units in all: 0 if not known."""

Item = TypeVar("Item")


def silent(label: str, done: int, total: int) -> None:
    """The default progress: nobody is watching."""


def tracked(items: Iterable[Item], label: str, total: int, progress: Progress) -> Iterator[Item]:
    progress(label, 0, total)
    for done, item in enumerate(items, start=1):
        yield item
        progress(label, done, total)
