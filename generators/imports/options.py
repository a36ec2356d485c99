"""What a host can say about a file to import."""

from dataclasses import dataclass, field
from pathlib import Path

from ...errors import InputError
from ...packs.manifest import Openness
from ...packs.tasks import TASKS, find_task
from ...packs.tasks.records import Shares
from ...tables import DateOrder
from ..next_link.build import MAX_TOP
from ..temporal.events import TemporalOptions


@dataclass(frozen=True)
class ImportOptions:
    name: str | None = None
    version: int = 1
    task: str = "temporal"
    seed: int | None = None
    answers: Openness | None = None
    columns: str | None = None
    """By position, as `time,src,dst`, or by header, as `src=from,dst=to,time=sent`."""
    dates: DateOrder | None = None
    undirected: bool = False
    bipartite: bool = False
    features: Path | None = None
    labels: Path | None = None
    shares: Shares | None = None
    temporal: TemporalOptions = field(default_factory=TemporalOptions)
    description: str = ""
    licence: str | None = None
    credit: str | None = None
    top: int | None = None
    """The most rows that a next-link prediction may have for one query."""

    def __post_init__(self) -> None:
        if self.top is not None and not 1 <= self.top <= MAX_TOP:
            raise InputError(f"--top must be from 1 to {MAX_TOP:,}, not {self.top}.")
        usual = TemporalOptions()
        given = {
            "--features": self.features,
            "--labels": self.labels,
            "--split": self.shares,
            "--dates": self.dates,
            "--bipartite": self.bipartite,
            "--protocol": self.temporal.protocol != usual.protocol,
            "--window": self.temporal.window is not None,
            "--cut-offs": self.temporal.cut_offs,
            "--top": self.top,
            "--negatives": self.temporal.ranking_negatives != usual.ranking_negatives,
        }
        for flag, is_given in given.items():
            if is_given and flag not in find_task(self.task).import_options:
                takers = (name for name, task in TASKS.items() if flag in task.import_options)
                raise InputError(
                    f"{flag} does not apply to --task {self.task}. Leave it out, or pass --task "
                    f"{' or --task '.join(takers)}."
                )
