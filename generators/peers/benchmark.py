"""What reading a peer's folder gives."""

from dataclasses import dataclass

from ..imports.static_graph import StaticGraph
from ..temporal.events import Events


@dataclass(frozen=True)
class Benchmark:
    data: Events | StaticGraph
    metric: str
    """The peer's own, which becomes the headline."""
    notes: list[str]
