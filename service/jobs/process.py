"""A worker's side of its child process."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import psutil

from ..domain.job_queue import Claim
from ..infra.db.tables import new_id
from ..infra.services import Services


class Fault(NamedTuple):
    """Why a job did not finish, and whether another try could help."""

    reason: str
    retry: bool = False


class ChildProcess:
    """Spawned, not forked: neither CUDA nor numba's threads survive a fork."""

    def __init__(self, services: Services, queue: str) -> None:
        self._scratch = services.scratch / f"job-{new_id()}"
        self._scratch.mkdir(parents=True)
        own = {"TMPDIR": str(self._scratch), "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        self._process = subprocess.Popen(
            # -P: a `linkboard` folder in the working directory must not be imported.
            [sys.executable, "-P", "-m", f"{__package__}.child", queue, self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | services.settings.as_environment() | own,
            text=True,
            process_group=0,  # Ctrl-C is for the worker, which then hands the job back
        )
        self._events: SimpleQueue[dict[str, Any]] = SimpleQueue()
        threading.Thread(target=self._read_events, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def start(self, claim: Claim) -> None:
        with suppress(BrokenPipeError):  # then its death is the next event
            print(json.dumps(asdict(claim)), file=self._process.stdin, flush=True)

    def next_event(self, timeout: float) -> dict[str, Any]:
        """`ready`, `progress`, `end` or `died`; or `quiet` if the time passes."""
        try:
            return self._events.get(timeout=timeout)
        except Empty:
            return {"event": "quiet"}

    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss
        return 0

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _read_events(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # the last line of a killed process may be cut
                    self._events.put(json.loads(line))
        self._events.put({"event": "died", "status": self._process.wait()})
