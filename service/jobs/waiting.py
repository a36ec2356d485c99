"""Seeing jobs through from a command, whether or not a server is running."""

import time
from collections.abc import Sequence
from contextlib import ExitStack

from ...errors import ServerError
from ...packs.progress import Progress
from ..domain.job_queue import UNFINISHED, job_state
from ..domain.job_states import JobState
from ..infra.db.tables import JobRow
from ..infra.services import Services
from .worker import live_workers, working


def finish_jobs(services: Services, jobs: Sequence[JobRow], progress: Progress) -> list[JobState]:
    """The jobs' final states. Raises if any failed."""
    states: list[JobState] = []
    helped: set[str] = set()
    with ExitStack() as helpers:
        for job in jobs:
            while (state := job_state(services, job.id)).status in UNFINISHED:
                with services.db.read() as session:
                    staffed = helped | {worker.queue for worker in live_workers(session)}
                if job.queue not in staffed:
                    helped.add(job.queue)
                    helpers.enter_context(working(services, [job.queue]))
                if state.status == "queued" and state.error:
                    progress(f"{state.error} Tries", state.attempts, services.settings.max_attempts)
                elif state.progress and len(jobs) == 1:
                    progress(state.progress.stage, state.progress.done, state.progress.total)
                else:
                    progress("Jobs", len(states), len(jobs))
                time.sleep(0.1)
            states.append(state)
    if failed := [state for state in states if state.status == "failed"]:
        count = f"{len(failed)} of {len(jobs)} jobs failed. The first: " if len(jobs) > 1 else ""
        raise ServerError(f"{count}{failed[0].error}", "job_failed")
    return states
