"""A pack's plots as PNG files. Those of the host's view include hidden data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...packs.extras import require_extra
from ...packs.pack import Pack
from ...packs.progress import Progress, silent, tracked

Figures = dict[str, tuple[str, Callable[[], Any]]]
"""For each file's name, its caption and what draws it."""


def draw_plots(
    pack: Pack,
    folder: Path,
    graph: int | None = None,
    bin_width: float | None = None,
    progress: Progress = silent,
) -> dict[str, str]:
    """Write the plots into `folder`, and return each file's name with its caption."""
    require_extra("generate", "Plotting")
    figures: Figures = pack.manifest.task_record.plots(pack, graph, bin_width)
    folder.mkdir(parents=True, exist_ok=True)
    for name, (_, draw) in tracked(figures.items(), "Plotting", len(figures), progress):
        draw().savefig(folder / name, dpi=150, metadata={"Software": None})
    return {name: caption for name, (caption, _) in figures.items()}
