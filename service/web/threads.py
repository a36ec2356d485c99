"""Keeping requests that wait for the storage from using up the server's threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class SpareThreads:
    """One client downloads on 8 connections, which is as many threads as a server has."""

    def __init__(self, count: int, resize: Callable[[int], None]) -> None:
        self._count, self._resize, self._lock = count, resize, threading.Lock()

    @contextmanager
    def standing_in(self) -> Iterator[None]:
        """One more thread answers requests while the block runs. Connections bound how many."""
        self._add(1)
        try:
            yield
        finally:
            self._add(-1)

    def _add(self, change: int) -> None:
        with self._lock:
            self._count += change
            self._resize(self._count)
