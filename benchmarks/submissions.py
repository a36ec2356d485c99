"""From upload to score: small and full-size files, bombs, an outage, and busy workers.

A time runs from the first byte sent until the client reads the result.
"""

import argparse
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx2

import linkboard
from linkboard import Pack
from tests.support.deployment import NO_LIMITS, Deployment, Server, Worker, temporary_deployment
from tests.support.packs import full_link_pack, tiny_pack, tiny_spec
from tests.support.predictions import bombs, file_of, guesses
from tests.support.processes import wait_until
from tests.support.site import add_bare, api_path, bearer, make_hang

from .harness import LINKBOARD, best_of, run_measured, show

PARTS = ("small", "turns", "bombs", "cluster", "full")
BATCH = 60
SLOW_SECONDS = 10


class Entrant:
    def __init__(self, server: Server, pack: Pack, team: str = "team") -> None:
        self.server, self._pack, self._numbers = server, pack, count()
        token = server.sign_up(team).token
        self._http = httpx2.Client(base_url=server.url, headers=bearer(token), timeout=600)

    def upload(self, content: bytes) -> str:
        path = f"{api_path(self._pack)}/submissions?method=m{next(self._numbers)}"
        return self._http.post(path, content=content).raise_for_status().json()["id"]

    def wait(self, entry: str, expected: str = "scored") -> None:
        def ending() -> dict | None:
            state = self._http.get(f"/api/v1/submissions/{entry}").json()
            return None if state["status"] in ("queued", "scoring") else state

        state = wait_until(ending, "a result", 600, pause=0.03)
        assert state["status"] == expected, state

    def seconds(self, content: bytes, expected: str = "scored") -> float:
        return best_of(1, lambda: self.wait(self.upload(content), expected))

    def latency(self, content: bytes, times: int = 10) -> tuple[str, float]:
        seconds = [self.seconds(content) for _ in range(times)]
        median, slowest = statistics.median(seconds), max(seconds)
        return f"median {median:.2f} s, slowest of {times} {slowest:.2f} s", slowest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pack", type=Path, help="A built hypnf-lp. Default: build it.")
    parser.add_argument("--only", choices=PARTS, action="append")
    arguments = parser.parse_args()
    parts = arguments.only or PARTS
    with temporary_deployment() as work:
        pack = tiny_pack(work.folder / "small", tiny_spec(nodes=4000, mean_degree=22))
        content = file_of(pack, guesses(pack), ".csv")
        rows = pack.manifest.splits["test"].queries
        assert rows >= 100_000, rows
        print(f"The small file is a CSV of {rows:,} rows.")
        if "small" in parts:
            small(pack, content, work.folder)
        if "turns" in parts:
            turns(pack, content)
        if "cluster" in parts:
            cluster(pack, content)
        if "bombs" in parts:
            refusals(pack)
        if "full" in parts:
            full(full_link_pack(work, arguments.pack), work.folder)


@contextmanager
def idle_server(pack: Pack, **settings: object) -> Iterator[tuple[Deployment, Entrant]]:
    """Embedded, with the default device, once its scoring process is waiting for work."""
    with temporary_deployment(**NO_LIMITS, device="auto", **settings) as deployment:
        add_bare(deployment.services(), pack)
        server = deployment.serve()

        def warm() -> bool:
            workers = server.get("/healthz").json()["workers"]
            return any(w["queue"] == "score" and w["device"] != "auto" for w in workers)

        wait_until(warm, "the scoring process", pause=0.5)
        yield deployment, Entrant(server, pack)


def small(pack: Pack, content: bytes, folder: Path) -> None:
    (path := folder / "small.csv").write_bytes(content)
    show("peer: linkboard.evaluate", f"{best_of(3, lambda: linkboard.evaluate(pack, path)):.2f} s")
    with idle_server(pack) as (deployment, entrant):
        figures, slowest = entrant.latency(content)
        show("on an idle server, from its first submission on", figures, "1 s", slowest <= 1)
        deployment.run("admin", "baselines", pack.ref, "gcn")

        def training() -> bool:
            return 'queue="train",status="running"} 1' in entrant.server.get("/metrics").text

        wait_until(training, "gcn to start")
        time.sleep(10)  # past importing torch
        figures, slowest = entrant.latency(content)
        assert training(), "gcn ended before the measurement did"
        show("while gcn trains", figures)


def turns(pack: Pack, content: bytes) -> None:
    """One team's three files each hold the only worker until their deadline."""
    with temporary_deployment(**NO_LIMITS, score_deadline_seconds=SLOW_SECONDS) as deployment:
        add_bare(services := deployment.services(), pack)
        server = deployment.serve("--no-workers")
        slow, other = (Entrant(server, pack, team) for team in ("slow", "other"))
        entries = [make_hang(services, slow.upload(content)) for _ in range(3)]
        deployment.worker("score")
        wait_until(lambda: 'status="running"} 1' in server.get("/metrics").text, "the first file")
        waited = other.seconds(content)
        in_order = waited + best_of(1, lambda: slow.wait(entries[-1], "failed"))
        what = f"behind another team's three files of {SLOW_SECONDS} s each"
        show(what, f"{waited:.1f} s", "under two files", waited < 2 * SLOW_SECONDS)
        show("peer: the end of the third file", f"{in_order:.1f} s")


def cluster(pack: Pack, content: bytes) -> None:
    with temporary_deployment(**NO_LIMITS) as deployment:
        deployment.use_redis()
        deployment.use_postgres()
        add_bare(deployment.services(), pack)
        entrant, running = Entrant(deployment.serve(), pack), []
        for workers in ("one worker", "two workers"):
            running.append(deployment.worker("score"))
            backlog_seconds(entrant, running, content)  # until the new one is warm
            rate = BATCH / backlog_seconds(entrant, running, content)
            show(f"cluster mode, {workers}", f"{rate:.1f} waiting small files a second")
        redis = deployment.redis
        for state, fault in {"frozen": redis.freeze, "gone": redis.kill}.items():
            fault()
            slowest = max(best_of(1, lambda: entrant.upload(content)) for _ in range(10))
            measured = f"slowest of 10 {slowest:.2f} s"
            show(f"upload with Redis {state}", measured, "2 s", slowest <= 2)
            entrant.seconds(content)


def backlog_seconds(entrant: Entrant, workers: list[Worker], content: bytes) -> float:
    """The workers are paused for the uploads, which would otherwise set the pace."""
    for worker in workers:
        worker.freeze()
    entries = [entrant.upload(content) for _ in range(BATCH)]
    for worker in workers:
        worker.thaw()
    return best_of(1, lambda: [entrant.wait(entry) for entry in entries[-len(workers) :]])


def refusals(pack: Pack) -> None:
    with idle_server(pack, job_memory_bytes=10**9) as (_, entrant):
        for name, content in bombs().items():
            seconds = entrant.seconds(content, "rejected")
            what = f"{name}, {len(content) / 1e3:,.0f} kB that expand to over 4 GB"
            show(what, f"refused in {seconds:.2f} s", "2 s", seconds <= 2)
        (peak,) = (peak_memory(child.pid) for child in entrant.server.children())
        show("peak memory of the scoring process", f"{peak:.2f} GB", "1 GB", peak < 1)


def full(pack: Pack, folder: Path) -> None:
    linkboard.write_predictions(pack, guesses(pack), path := folder / "full.parquet")
    rows, content = pack.manifest.splits["test"].queries, path.read_bytes()
    print(f"The full file has {rows:,} rows of {pack.ref} in {len(content) / 1e6:.0f} MB.")
    seconds, _ = run_measured([*LINKBOARD, "evaluate", pack.store.public.parent, path])
    show("peer: linkboard evaluate, public part only", f"{seconds:.1f} s")
    with idle_server(pack) as (_, entrant):
        for turn in ("first", "second"):
            seconds = entrant.seconds(content)
            show(f"{turn} full submission, both parts", f"{seconds:.1f} s", "15 s", seconds <= 15)
        web = peak_memory(entrant.server.popen.pid)
        (scorer,) = (peak_memory(child.pid) for child in entrant.server.children())
        measured = f"{scorer:.2f} GB scoring and {web:.2f} GB web"
        show("peak memory", measured, "2 GB together", scorer + web < 2)


def peak_memory(pid: int) -> float:
    """In GB, as Linux reports it."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9
