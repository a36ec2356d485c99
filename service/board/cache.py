"""Keeping each pack's standings between requests."""

import threading
from collections import defaultdict

from ..db.tables import PackRow
from ..host import Host
from .standings import Standings


class StandingsCache:
    """The latest standings of each pack. While one request rebuilds them, others get the last."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._latest: dict[str, Standings] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def of(self, row: PackRow) -> Standings:
        known, lock = self._latest.get(row.digest), self._locks[row.digest]
        if known and known.row.revision >= row.revision:
            return known
        if not lock.acquire(blocking=known is None or known.row.closed != row.closed):
            return self._latest[row.digest]
        try:
            known = self._latest.get(row.digest)
            if known is None or known.row.revision < row.revision:
                known = Standings(self._host, row, known)
                known.ranked(())
                self._latest[row.digest] = known
            return known
        finally:
            lock.release()
