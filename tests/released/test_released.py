"""What each release made must open whole, and score the same, in every later one."""

import json
import tarfile
from pathlib import Path

import pytest

import linkboard
from linkboard.service.domain.backup import restore
from linkboard.service.domain.rescoring import queue_rescoring
from tests.support.site import Site, open_services, page_path

RELEASES = sorted(Path(__file__).parent.glob("*.tar.xz"))
TASKS = ("link", "node", "temporal")
INTERVALS = ("low", "high")  # the first scorer left the variance over runs out of them


@pytest.fixture(params=RELEASES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def release(request, tmp_path):
    with tarfile.open(request.param) as tar:
        tar.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


def assert_holds(now, then, corrected=()):
    """Later releases may add keys, and other machines may round the last digits otherwise."""
    if isinstance(then, dict):
        for key in then.keys() - {"scorer_version", *corrected}:
            assert_holds(now[key], then[key], corrected)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair, corrected)
    else:
        assert now == (pytest.approx(then, abs=1e-9) if isinstance(then, float) else then)


def test_the_first_release_is_kept():
    assert RELEASES[0].name == "0.1.0.tar.xz"


@pytest.mark.parametrize("task", TASKS)
def test_a_pack_opens_and_scores_the_same(release, expected, task):
    pack = linkboard.load(release / task)
    report = linkboard.evaluate(pack, release / f"{task}.csv")
    assert_holds(report.model_dump(), expected["reports"][task], INTERVALS)
    if task == "temporal":
        queries = [step.queries for step in pack.stream("test")]
        assert len(pack.events("train"))
    else:
        queries = [graph.queries("test") for graph in pack.graphs()]
        assert all(len(g.edges) and g.features.shape[0] == g.num_nodes for g in pack.graphs())
    assert sum(map(len, queries)) == pack.manifest.splits["test"].queries


@pytest.mark.parametrize("source", ["home", "backup"])
def test_a_server_opens_and_rescores_the_same(release, expected, source):
    if source == "backup":
        restore(open_services(home=release / source, migrate=False), release / "backup.tar")
    site = Site(open_services(home=release / source))
    (waiting,) = site.jobs(status="queued")
    site.change(waiting.subject, expected["token"], visibility="withdrawn")

    def check(corrected=()):
        for entry in expected["team"]["submissions"]:
            assert_holds(site.entry(entry["id"], expected["token"]), entry, corrected)
        for task in TASKS:
            pack = linkboard.load(release / task)
            assert_holds(site.board(pack), expected["boards"][task], corrected)
            assert "two runs" in site.get(page_path(pack)).text

    check()
    queue_rescoring(site.services, None)
    site.work()
    assert {job.status for job in site.jobs()} == {"done"}
    check(INTERVALS)
    report = site.entry(waiting.subject, expected["token"])["report"]
    assert_holds(report, expected["reports"]["link"], INTERVALS)
