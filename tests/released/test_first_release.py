"""The first release itself, installed from git history, beside today's code."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import update

import linkboard
from linkboard.evaluation.paper.latex import latex_text
from linkboard.service.domain.rescoring import queue_rescoring
from linkboard.service.infra.db.tables import BlocksRow
from linkboard.service.jobs.worker import working
from tests.support.hub import serving
from tests.support.predictions import guesses
from tests.support.site import Site, api_path, open_services, page_path

COMMIT = "32560ca"
ROOT = Path(__file__).parents[2]

USE_THE_CLIENT = """
import contextlib, io, linkboard
client = linkboard.Client(url)
client.signup("old lab")
pack = linkboard.load(ref, url)
first, second = (client.submit(pack, path, method) for method, path in files.items())
client.update(first.id, description="changed")
from linkboard.cli import views
with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as printed:
    views.show_submission(first, url)
    views.show_comparison(client.compare(ref, first.id, second.id))
    views.show_board(client.leaderboard(ref))
result = {
    "id": first.id,
    "printed": printed.buffer.getvalue().decode(),
    "names": linkboard.__all__,
    "packs": [pack.ref for pack in client.packs()],
    "digest": client.describe(ref).digest,
    "board": {e.method: e.headline.value for e in client.leaderboard(ref).entries},
    "difference": client.compare(ref, first.id, second.id).headline.difference,
    "descriptions": sorted(entry.description for entry in client.team().submissions),
    "csv": client.export(ref, "csv"),
}
"""
MAKE_A_HOME = """
import linkboard
from tests.support.site import Site, open_host
site, pack = Site(open_host(home=home)), linkboard.load(folder)
site.add(pack)
token = site.sign_up("old lab")
scored = site.enter(pack, token, files["good"], "good")
waiting = site.upload(pack, token, open(files["poor"], "rb").read(), "poor").json
result = {"token": token, "scored": scored, "waiting": waiting["id"]}
"""
DRAW_GRAPHS = """
import hashlib, linkboard
network = dict(nodes=300, beta=2, gamma=2.5, mean_degree=6, seed=3)
features = dict(features=50, beta_b=2, gamma_n=3, gamma_f=2.5, mean_features=4)
static = linkboard.hypnf(**network, **features, classes=3, alpha=5)
stream = linkboard.hypnf(**network, snapshots=8, persistence=0.5)
arrays = static.edges, static.features.toarray(), static.labels, stream.edges, stream.times
result = [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays]
"""


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    """Runs Python in the first release, with the given variables, and returns its `result`."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(source, filter="data")
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", site, source], check=True
    )
    (source / "tests").rename(site / "tests")

    def run(code, **variables):
        program = (
            f"import json; globals().update({variables!r})\n{code}\n"
            f"assert linkboard.__file__.startswith({str(site)!r})\nprint(json.dumps(result))"
        )
        done = subprocess.run(
            [sys.executable, "-c", program], cwd=site, env=os.environ, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="module")
def files(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("predictions")
    for method, skill in {"good": 2, "poor": 0}.items():
        linkboard.write_predictions(tiny, guesses(tiny, skill), folder / f"{method}.csv")
    return {method: str(folder / f"{method}.csv") for method in ("good", "poor")}


@pytest.fixture(scope="module")
def first_home(first_release, tiny, files, tmp_path_factory):
    home, folder = tmp_path_factory.mktemp("home"), str(tiny.store.public.parent)
    return home, first_release(MAKE_A_HOME, home=str(home), folder=folder, files=files)


@pytest.fixture
def made(first_home, tmp_path):
    """What the first release stored in a home, of which `tmp_path` is a copy."""
    shutil.copytree(first_home[0], tmp_path, dirs_exist_ok=True)
    return first_home[1]


def test_its_client_works_against_this_server(first_release, plain_site, tiny, tiny_next, files):
    plain_site.add(tiny)
    plain_site.add(tiny_next)  # of a kind that it cannot read
    with serving(plain_site.app) as url, working(plain_site.services, ["score"]):
        assert len(linkboard.Client(url).packs()) == 2
        seen = first_release(USE_THE_CLIENT, url=url, ref=tiny.ref, files=files)
        today = linkboard.Client(url).compare(tiny.ref, seen["id"], seen["id"])
    assert "hits@20" in [difference.metric for difference in today.tracks]
    assert "AU-ROC" in seen["printed"]
    scores = {name: linkboard.evaluate(tiny, path).headline.value for name, path in files.items()}
    assert set(seen["names"]) <= set(linkboard.__all__)
    assert (seen["packs"], seen["digest"], seen["board"]) == ([tiny.ref], tiny.digest, scores)
    assert seen["difference"] == pytest.approx(scores["good"] - scores["poor"], abs=2e-4)
    assert seen["descriptions"] == ["", "changed"]
    assert "old lab" in seen["csv"]


def test_a_seed_gives_the_graph_that_it_gave(first_release):
    exec(DRAW_GRAPHS, today := {})
    assert today["result"] == first_release(DRAW_GRAPHS)


def test_a_home_that_it_made_opens_and_carries_on(made, tiny, tmp_path):
    site = Site(open_services(home=tmp_path))
    site.work()
    assert site.methods(tiny) == ["good", "poor"]
    headline = site.entry(made["scored"]["id"], made["token"])["report"]["headline"]
    assert headline["value"] == made["scored"]["report"]["headline"]["value"]
    assert site.entry(made["waiting"], made["token"])["status"] == "scored"


def test_its_entries_stand_beside_those_that_have_hits(made, tiny, files, tmp_path):
    old, site = made["scored"]["id"], Site(open_services(home=tmp_path))
    site.work()
    copy = site.enter(tiny, site.sign_up("copier"), files["good"], "copy")
    assert [flag["kind"] for flag in copy["flags"]] == ["identical"]
    assert site.methods(tiny, sort="random.hits@20") == ["copy", "poor", "good"]
    for pair in ((old, copy["id"]), (copy["id"], old)):
        compared = site.get(f"{api_path(tiny)}/compare", a=pair[0], b=pair[1]).json["tracks"]
        assert {difference["metric"] for difference in compared} == {"auroc", "ap"}
        assert site.get(f"{page_path(tiny)}/compare", entry=pair).status_code == 200
    assert "Hits@20" in site.get(page_path(tiny)).text
    assert "Hits@20" in site.get(f"/submissions/{copy['id']}").text
    assert site.get(f"/submissions/{old}").status_code == 200
    table = pd.read_csv(io.StringIO(site.get(f"{api_path(tiny)}/leaderboard.csv").text))
    assert table["method"][table["random_hits@20"].isna()].tolist() == ["good"]
    assert " & ".join([latex_text("–")] * 3) in site.get(f"{api_path(tiny)}/leaderboard.tex").text
    # Once closed, its damaged scores can be repaired, and it gains nothing by that.
    site.close(tiny)
    closed = site.board(tiny)
    with site.services.db.write() as session:
        session.execute(update(BlocksRow).filter_by(submission_id=old).values(content=b"damaged"))
    queue_rescoring(site.services, None)
    site.work()
    assert [job.status for job in site.jobs(kind="rescore")] == ["done"]
    assert Site(site.services).board(tiny) == closed
