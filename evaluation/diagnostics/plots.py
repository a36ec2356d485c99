"""A pack's plots as PNG files. Those of the host's view include hidden data."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...packs.extras import require_extra
from ...packs.pack import Pack
from ...packs.progress import Progress, silent, tracked
from .recurrence import Recurrence

_OVERLAID = 4


def draw_plots(
    pack: Pack,
    folder: Path,
    graph: int | None = None,
    bin_width: float | None = None,
    progress: Progress = silent,
) -> dict[str, str]:
    """Write the plots into `folder`, and return each file's name with its caption."""
    require_extra("generate", "Plotting")
    from .graph_plots import disc_figure, full_edges, topology_figure
    from .stream_plots import tea_figure, tet_figure

    figures: dict[str, tuple[str, Callable[[], Any]]] = {}
    if pack.task == "temporal":
        recurrence, dated = Recurrence.of_pack(pack, bin_width), pack.manifest.statistics["dated"]
        figures["tea.png"] = (
            "Temporal edge appearance: distinct pairs in each time bin, repeated and new.",
            partial(tea_figure, recurrence, dated),
        )
        figures["tet.png"] = (
            "Temporal edge traffic: when each pair occurs, in order of first appearance.",
            partial(tet_figure, recurrence, dated),
        )
    else:
        count = pack.manifest.graphs
        spread = np.unique(np.linspace(0, count - 1, min(count, _OVERLAID)).round().astype(int))
        graphs = [pack.graph(int(index)) for index in (spread if graph is None else [graph])]
        whole = pack.task == "node" or pack.store.has("answers/test")
        edges = [full_edges(one) if whole else one.edges for one in graphs]
        which = (
            f"graph{'s' * (len(graphs) > 1)} {', '.join(str(one.index) for one in graphs)}"
            if count > 1
            else "the graph"
        )
        figures["topology.png"] = (
            f"Degrees, clustering and neighbour degree of {which}"
            + ("." if whole else ", from the training links."),
            partial(topology_figure, graphs, edges),
        )
        if pack.store.has("coordinates"):
            figures["disc.png"] = (
                f"Graph {graphs[-1].index} in the hyperbolic disc.",
                partial(disc_figure, graphs[-1], edges[-1]),
            )
    folder.mkdir(parents=True, exist_ok=True)
    for name, (_, draw) in tracked(figures.items(), "Plotting", len(figures), progress):
        draw().savefig(folder / name, dpi=150, metadata={"Software": None})
    return {name: caption for name, (caption, _) in figures.items()}
