"""The process that does a worker's jobs, and that can be killed when one goes wrong.

It reads a claim from each line of its input, and writes events as lines of JSON.
"""

import errno
import json
import logging
import os
import sys
import threading
import time
from queue import SimpleQueue
from typing import Any, TextIO

from sqlalchemy.exc import InterfaceError, OperationalError

from ...packs.errors import LinkboardError, ServerError
from ..errors import DiskFull
from ..host import Host
from ..logs import configure_logging
from ..settings import Settings
from .handlers import HANDLERS
from .queue import Claim, LeaseLost
from .scoring import backend_for

log = logging.getLogger("linkboard.jobs")
_REPORT_EVERY = 0.25


class _Events:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._reported = 0.0

    def send(self, **event: Any) -> None:
        print(json.dumps(event), file=self._stream, flush=True)

    def progress(self, stage: str, done: int, total: int) -> None:
        if done in (0, total) or time.monotonic() - self._reported > _REPORT_EVERY:
            self._reported = time.monotonic()
            self.send(event="progress", stage=stage, done=int(done), total=int(total))


def main(queue: str) -> None:
    # Whatever a library prints must not land among the events.
    events = _Events(os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)
    claims: SimpleQueue[Claim] = SimpleQueue()
    threading.Thread(target=_read_claims, args=(claims,), daemon=True).start()
    configure_logging()
    if queue != "score" and hasattr(os, "nice"):
        os.nice(10)  # researchers are waiting for scores, and nobody for this
    host = Host(Settings.read(), migrate=False)
    host.scratch = host.scratch / f"job-{os.environ['LINKBOARD_CHILD']}"
    events.send(
        event="ready",
        device=backend_for(host.settings.device).name if queue == "score" else host.settings.device,
    )
    while True:
        events.send(event="end", **_attempt(host, claims.get(), events))


def _read_claims(claims: "SimpleQueue[Claim]") -> None:
    for line in sys.stdin:
        claims.put(Claim(**json.loads(line)))
    os._exit(0)  # the worker is gone, and with it the lease


def _attempt(host: Host, claim: Claim, events: _Events) -> dict[str, Any]:
    """Why the job did not finish, and whether another try could help; empty if it finished."""
    try:
        HANDLERS[claim.kind](host, claim, events.progress)
    except LeaseLost:
        log.warning("Job %s was handed to another worker", claim.id)
    except MemoryError:
        return {
            "reason": "The worker ran out of memory. The host can give it more.",
            "retry": False,
        }
    except LinkboardError as error:
        return {"reason": str(error), "retry": isinstance(error, ServerError | DiskFull)}
    except (OSError, OperationalError, InterfaceError) as error:
        log.warning("Job %s was interrupted: %s", claim.id, error)
        full = getattr(error, "errno", None) == errno.ENOSPC
        reason = (
            str(DiskFull())
            if full
            else "The server's database or file storage failed. Its log has the details."
        )
        return {"reason": reason, "retry": True}
    except Exception:
        log.exception("Job %s failed", claim.id)
        return {
            "reason": "Linkboard met a fault of its own. The server's log has the details, "
            "under job "
            f"{claim.id}.",
            "retry": False,
        }
    return {}


if __name__ == "__main__":
    main(sys.argv[1])
