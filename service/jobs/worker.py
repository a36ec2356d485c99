"""A worker: a Celery consumer and a runner for each of its queues, and the sweeper."""

import logging
import shutil
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from celery.worker import WorkController
from sqlalchemy import delete, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from ...errors import refuse_unknown
from ...evaluation.backend import torch_device
from ...packs.extras import require_extra
from ..domain.job_queue import QUEUES, has_work, requeue_lost
from ..infra.broker import DRAIN_TASK, broker_queue
from ..infra.db.tables import RateRow, WorkerRow
from ..infra.services import Services
from .runner import Runner

log = logging.getLogger("linkboard.jobs")
_HEARTBEAT_SECONDS = 5
_SWEEP_SECONDS = 0.5
_ABANDONED_SECONDS = 7 * 86_400


@contextmanager
def working(services: Services, queues: Sequence[str] = QUEUES) -> Iterator[None]:
    """Work on `queues` in the background while the block runs."""
    refuse_unknown(queues, QUEUES, "queue")
    if services.settings.device.startswith("cuda"):
        _require_device(services.settings.device)
    stopping = threading.Event()
    runners = [Runner(services, queue, stopping) for queue in dict.fromkeys(queues)]
    for runner in runners:
        threading.Thread(target=_consume, args=(services, runner, stopping), daemon=True).start()
    sweeper = threading.Thread(target=_sweep, args=(services, runners, stopping), daemon=True)
    sweeper.start()
    try:
        yield
    finally:
        stopping.set()
        sweeper.join()
        for runner in runners:
            runner.close()
        with suppress(SQLAlchemyError), services.db.write() as session:
            session.execute(delete(WorkerRow).where(WorkerRow.id.in_([r.id for r in runners])))


def live_workers(session: Session) -> list[WorkerRow]:
    recent = WorkerRow.seen_at > time.time() - 4 * _HEARTBEAT_SECONDS
    return list(session.scalars(select(WorkerRow).where(recent).order_by(WorkerRow.queue)))


def queues_worked_here(services: Services) -> list[str]:
    with services.db.read() as session:
        return [row.queue for row in live_workers(session) if row.machine == socket.gethostname()]


def _require_device(device: str) -> None:
    """Say so now, rather than have each child die of it."""
    require_extra("models", f"Working on '{device}'")
    torch_device(device)


def _consume(services: Services, runner: Runner, stopping: threading.Event) -> None:
    app = services.broker.new_app()
    app.set_current()  # for this thread: Celery looks a task up in the current app

    @app.task(name=DRAIN_TASK, shared=False)
    def drain() -> None:
        runner.drain()

    while not stopping.is_set():
        try:
            # Celery's other pools ignore time limits or fork. The runner has a child it can kill.
            WorkController(
                app=app,
                queues=[broker_queue(runner.queue)],
                hostname=f"{runner.id}@linkboard",
                pool_cls="solo",
                concurrency=1,
                use_eventloop=False,
                without_heartbeat=True,
                without_mingle=True,
                without_gossip=True,
            ).start()
        except Exception:
            log.exception("The consumer of the %s queue stopped, and starts again", runner.queue)
        stopping.wait(2)


def _sweep(services: Services, runners: list[Runner], stopping: threading.Event) -> None:
    """Requeue what dead workers held, and see that no ready job waits on a lost message."""
    overlooked: set[str] = set()
    beaten = -float("inf")
    _clear_scratch(services)
    while not stopping.is_set():
        try:
            requeue_lost(services)
            waiting = {r.queue for r in runners if r.idle and has_work(services, r.queue)}
            for runner in runners:
                # A second sweep that finds the same queue waiting means that the broker is down.
                if runner.queue in waiting & overlooked or (runner.idle and runner.cold):
                    threading.Thread(target=runner.drain, daemon=True).start()
                elif runner.queue in waiting:
                    services.broker.wake(runner.queue)
            overlooked = waiting
            if time.monotonic() - beaten > _HEARTBEAT_SECONDS:
                beat(services, runners)
                beaten = time.monotonic()
        except SQLAlchemyError as error:
            log.warning("The database is not answering: %s", str(error).splitlines()[0])
            stopping.wait(1)
        stopping.wait(_SWEEP_SECONDS)


def beat(services: Services, runners: list[Runner]) -> None:
    now = time.time()
    with services.db.write() as session:
        for runner in runners:
            facts = {"queue": runner.queue, "device": runner.device, "seen_at": now}
            session.merge(WorkerRow(id=runner.id, machine=socket.gethostname(), **facts))
        session.execute(delete(WorkerRow).where(WorkerRow.seen_at < now - 3600))
        session.execute(delete(RateRow).where(RateRow.resets_at < now - 60))


def _clear_scratch(services: Services) -> None:
    """A worker killed outright leaves its folder behind. Others may be in use, so go by age."""
    for folder in services.scratch.iterdir():
        with suppress(OSError):
            if any(folder.iterdir()) and time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
