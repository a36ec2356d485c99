"""Showing progress to a person, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from .progress import Progress

_QUIET_SECONDS = 5


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar on a terminal or in a notebook; in a log, a line every few seconds."""
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield _log_lines(console)
        return
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        task = display.add_task("Working", total=None)

        def report(label: str, done: int, total: int) -> None:
            if label != display.tasks[0].description:
                display.reset(task, description=label)
            display.update(task, completed=done, total=total or None)

        yield report


def _log_lines(console: Console) -> Progress:
    spoke = time.monotonic()

    def report(label: str, done: int, total: int) -> None:
        nonlocal spoke
        if time.monotonic() - spoke > _QUIET_SECONDS:
            spoke = time.monotonic()
            console.out(f"{label}: {done:,} of {total:,}" if total else label, highlight=False)

    return report
