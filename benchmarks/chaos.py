"""200 submissions from 20 clients, while processes are killed and Redis and PostgreSQL restart."""

import argparse
import sys
import time

import linkboard
from tests.support.chaos import run_chaos
from tests.support.deployment import temporary_deployment

from .harness import show

CLIENTS, EACH, ROUNDS = 20, 10, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=("embedded", "cluster"), help="Default: both.")
    mode = parser.parse_args().mode
    met = [measure(name) for name in ([mode] if mode else ("embedded", "cluster"))]
    if not all(met):
        sys.exit(1)


def measure(mode: str) -> bool:
    with temporary_deployment() as deployment:
        deployment.run("generate", "hypnf-lp-mini", "--out", deployment.folder / "pack")
        pack, started = linkboard.load(deployment.folder / "pack"), time.perf_counter()
        outcome = run_chaos(deployment, pack, mode == "cluster", CLIENTS, EACH, ROUNDS)
        seconds = time.perf_counter() - started
    faults = ", ".join(f"{name} ×{count}" for name, count in outcome.faults.items())
    show(mode, f"{faults}; jobs interrupted: {outcome.retried}; {seconds:.0f} s in all")
    counts = {
        "accepted": outcome.accepted,
        "stored": outcome.stored,
        "results committed": outcome.scorings,
        "equal to linkboard.evaluate": outcome.right,
    }
    met = set(counts.values()) == {CLIENTS * EACH}
    measured = ", ".join(f"{count} {what}" for what, count in counts.items())
    show("submissions", measured, f"{CLIENTS * EACH} of each", met)
    return met
