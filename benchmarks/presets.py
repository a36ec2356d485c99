"""The HypNF paper's whole benchmark, built by `linkboard generate`.

`hypnf-nc` takes about ten minutes and 5 GB of disk.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import linkboard

from .harness import LINKBOARD, run_measured, show

SECONDS_ALLOWED = {"hypnf-lp": 120, "hypnf-nc": 1200}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=list(SECONDS_ALLOWED))
    parser.add_argument("--open", type=Path, help="Only open the graphs of this built pack.")
    options = parser.parse_args()
    if options.open:
        return open_graphs(linkboard.load(options.open))
    with tempfile.TemporaryDirectory() as folder:
        # numba compiles once for each installation, which is not the time of a build.
        run_measured([*LINKBOARD, "generate", "hypnf-lp-mini", "--out", Path(folder) / "warm"])
        for preset in options.presets:
            measure(preset, Path(folder) / preset)


def measure(preset: str, out: Path) -> None:
    seconds, memory = run_measured([*LINKBOARD, "generate", preset, "--out", out])
    pack, allowed = linkboard.load(out), SECONDS_ALLOWED[preset]
    size = sum(entry.size for entry in pack.manifest.files.values())
    built = f"{seconds:.0f} s for {pack.manifest.graphs:,} graphs and {size / 1e9:.2f} GB of files"
    show(preset, built, f"{allowed} s", seconds <= allowed)
    show("peak memory", f"{memory:.2f} GB", "2 GB", memory < 2)
    open_graphs(pack)


def open_graphs(pack: linkboard.Pack) -> None:
    times = []
    for index in np.random.default_rng(0).permutation(pack.manifest.graphs)[:100]:
        started = time.perf_counter()
        graph = pack.graph(int(index))
        _ = graph.edges, graph.features, graph.labels, graph.queries("test")
        times.append(1000 * (time.perf_counter() - started))
    opened = f"median {np.median(times):.0f} ms, slowest of 100 {max(times):.0f} ms"
    show("opening one graph", opened, "50 ms", max(times) <= 50)
    for track, scores in pack.audit()["shortcuts"]["test"].items():
        show(f"shortcuts on {track}", ", ".join(f"{k} {v:.3f}" for k, v in scores.items()))
