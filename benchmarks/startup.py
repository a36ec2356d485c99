"""How soon `import linkboard`, `linkboard --help` and `linkboard demo` answer."""

import statistics
import sys
import time

from tests.support.deployment import Server, environment_for, temporary_deployment

from .harness import LINKBOARD, run_measured, show


def main() -> None:
    bare, numpy = (median_seconds([sys.executable, "-c", c]) for c in ("pass", "import numpy"))
    show("peers", f"Python alone {bare:.2f} s, import numpy {numpy:.2f} s")
    for name, command in {
        "import linkboard": [sys.executable, "-c", "import linkboard"],
        "linkboard --help": [*LINKBOARD, "--help"],
    }.items():
        seconds = median_seconds(command)
        show(name, f"{seconds:.2f} s", "0.5 s", seconds < 0.5)
    with temporary_deployment() as deployment:
        folder = deployment.folder
        # As on a new installation, numba has compiled nothing and matplotlib has listed no fonts.
        caches = {"NUMBA_CACHE_DIR": str(folder / "numba"), "MPLCONFIGDIR": str(folder / "plots")}
        environment = environment_for(device="auto") | caches
        demo = Server(["demo", "--home", folder / "demo"], folder / "demo.log", environment)
        for run in ("first", "second"):
            started = time.perf_counter()
            with demo:
                demo.get("/packs/hypnf-lp-mini/1").raise_for_status()
                seconds = time.perf_counter() - started
                show(f"demo's page, {run} run", f"{seconds:.1f} s", "30 s", seconds <= 30)
                if run == "first":
                    demo.wait_for_jobs(900)
                    seconds = time.perf_counter() - started
                    show("with every heuristic baseline and plot", f"{seconds:.0f} s")


def median_seconds(command: list[str]) -> float:
    return statistics.median(run_measured(command)[0] for _ in range(7))
