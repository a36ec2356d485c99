"""Working through one queue, a job at a time, within a deadline and a memory cap."""

import logging
import threading
import time
from contextlib import suppress
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from ..domain.job_queue import Claim, LeaseLost, claim_next, give_up, hand_back, has_work, renew
from ..infra.db.tables import new_id
from ..infra.services import Services
from .process import ChildProcess, Fault

log = logging.getLogger("linkboard.jobs")
_TICK = 0.05
_START_SECONDS = 180


class Runner:
    def __init__(self, services: Services, queue: str, stopping: threading.Event) -> None:
        self.id, self.queue, self.device = new_id(), queue, services.settings.device
        self._services, self._stopping = services, stopping
        self._child: ChildProcess | None = None
        self._busy = threading.Lock()
        self._called = False

    @property
    def idle(self) -> bool:
        return not self._busy.locked()

    @property
    def cold(self) -> bool:
        """Scoring keeps its child warm; other queues start theirs when there is work."""
        return self.queue == "score" and not (self._child and self._child.alive)

    def drain(self) -> None:
        """Run jobs until none is ready. A call during another makes that one look again."""
        self._called = True
        while self._called and not self._stopping.is_set() and self._busy.acquire(blocking=False):
            try:
                self._called = False
                self._drain()
            except (SQLAlchemyError, OSError) as error:
                log.warning("The %s queue is paused: %s", self.queue, str(error).splitlines()[0])
            finally:
                self._busy.release()

    def close(self) -> None:
        """After `stopping` is set: wait for the job in hand to be handed back."""
        with self._busy:
            self._discard_child()

    def _drain(self) -> None:
        while not self._stopping.is_set() and (self.cold or has_work(self._services, self.queue)):
            child = self._warm_child()
            claim = claim_next(self._services, self.queue) if child else None
            if child is None or claim is None:
                return
            started = time.monotonic()
            with suppress(LeaseLost):
                if fault := self._supervise(child, claim):
                    give_up(self._services, claim, *fault)
                seconds, outcome = time.monotonic() - started, fault.reason if fault else "done"
                log.info("Job %s (%s) after %.1f s: %s", claim.id, claim.kind, seconds, outcome)

    def _warm_child(self) -> ChildProcess | None:
        if self._child and self._child.alive:
            return self._child
        self._discard_child()
        child, give_up_at = (
            ChildProcess(self._services, self.queue),
            time.monotonic() + _START_SECONDS,
        )
        while (event := child.next_event(_TICK))["event"] != "ready":
            if event["event"] == "died" or self._stopping.is_set() or time.monotonic() > give_up_at:
                child.kill()
                self._stopping.wait(1)
                return None
        self._child, self.device = child, event["device"]
        return child

    def _supervise(self, child: ChildProcess, claim: Claim) -> Fault | None:
        settings = self._services.settings
        allowed = (
            settings.score_deadline_seconds
            if "score" in claim.kind
            else settings.job_deadline_seconds
        )
        started = renewed = time.monotonic()
        progress = None
        child.start(claim)
        while (event := child.next_event(_TICK))["event"] != "end":
            if event["event"] == "progress":
                progress = event
            if fault := self._fault(child, event, time.monotonic() - started, allowed):
                self._discard_child()
                return fault
            if self._stopping.is_set():
                self._discard_child()
                hand_back(self._services, claim)
                raise LeaseLost
            if time.monotonic() - renewed > min(1, settings.lease_seconds / 4):
                renewed = time.monotonic()
                # If the lease is lost, the child's result cannot commit; if the database is down,
                # the lease may yet outlast that. Either way the child's own end settles it.
                with suppress(LeaseLost, SQLAlchemyError):
                    renew(self._services, claim, progress)
        if child.memory() > settings.job_memory_bytes // 2:
            self._discard_child()  # what one job left behind must not count against the next
        return event["fault"] and Fault(*event["fault"])

    def _fault(
        self, child: ChildProcess, event: dict[str, Any], seconds: float, allowed: float
    ) -> Fault | None:
        cap = self._services.settings.job_memory_bytes
        if event["event"] == "died":
            return Fault(f"Its process was killed or crashed (status {event['status']}).", True)
        if seconds > allowed:
            limit = f"deadline of {allowed:g} s"
        elif child.memory() > cap:
            limit = f"memory cap of {cap // 2**20:,} MiB"
        else:
            return None
        return Fault(f"It passed the {limit} and was stopped. The host can raise that.")

    def _discard_child(self) -> None:
        if self._child:
            self._child.kill()
        self._child = None
