"""What a host can say about a file to import."""

from dataclasses import dataclass, field
from pathlib import Path

from ...errors import InputError
from ...packs.manifest import Openness, Task
from ...tables import DateOrder
from ..static.task import Shares
from ..temporal.events import TemporalOptions


@dataclass(frozen=True)
class ImportOptions:
    name: str | None = None
    version: int = 1
    task: Task = "temporal"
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

    def __post_init__(self) -> None:
        if self.task == "temporal" and (self.features or self.labels or self.shares):
            raise InputError(
                "--features, --labels and --split are for static graphs. Pass --task link or "
                "--task node, or leave them out."
            )
        if self.task != "temporal" and (
            self.dates or self.bipartite or self.temporal != TemporalOptions()
        ):
            raise InputError(
                "--protocol, --window, --negatives, --dates and --bipartite are for temporal "
                f"graphs. Leave them out with --task {self.task}."
            )
        if self.task == "node" and not self.labels:
            raise InputError("--task node needs --labels FILE, with the columns node and label.")
