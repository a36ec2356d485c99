"""The researcher's and the host's commands, run in this process against one server."""

import json
import socket

import pytest

import linkboard
from linkboard.service.jobs.runner import Runner
from linkboard.service.jobs.worker import beat
from tests.support.hub import TOKEN


@pytest.fixture
def entry(run, plain_site, tiny):
    run("signup", "[bold]lab")
    sent = run("submit", tiny.ref, "scores.csv", "--method", "GNN", "--no-wait", "--json")
    plain_site.work()
    return sent["id"]


def test_list_and_download(run, tiny):
    assert tiny.ref in run("list")
    assert run("list", "--json")["packs"][0]["digest"] == tiny.digest
    assert run("download", tiny.ref, "--out", "mine", "--json")["digest"] == tiny.digest
    assert linkboard.load("mine").store.sealed is None


def test_a_token_is_kept_privately_replaced_and_revoked(run, tmp_path):
    first = run("signup", "lab", "--json")["token"]
    (kept,) = (tmp_path / "tokens").iterdir()
    assert (run("token").strip(), kept.stat().st_mode & 0o077) == (first, 0)
    second = run("token", "--rotate", "--json")["token"]
    assert run("token").strip() == second != first
    run("token", "--revoke")
    assert "not valid here" in run("token", fails=True)


def test_an_entry_is_shown_changed_and_withdrawn(run, entry, tiny):
    headline = f"{linkboard.evaluate(tiny, 'scores.csv').headline.value:.4f}"
    for arguments in (["entry"], ["entry", entry], ["board", tiny.ref]):
        assert headline in run(*arguments)
    assert "[bold]lab" in run("board", tiny.ref, "--sort", "degree.ap")
    assert run("board", tiny.ref, "--has-code", "--json")["entries"] == []
    run("entry", entry, "--code", "https://example.org/code")
    assert run("board", tiny.ref, "--has-code", "--json")["entries"][0]["id"] == entry
    for kind, mark in {"csv": "pack,digest", "latex": r"\toprule", "bibtex": "@misc"}.items():
        assert mark in run("board", tiny.ref, "--export", kind)
    assert run("entry", entry, "--withdraw", "--json")["visibility"] == "withdrawn"


def test_the_host_manages_tokens(run, plain_site, entry):
    admin = run("admin", "token").strip()
    assert plain_site.get("/api/v1/jobs/none", admin).status_code == 404
    tokens = {t["kind"]: t["id"] for t in run("admin", "token", "--list", "--json")["tokens"]}
    run("admin", "token", "--revoke", tokens["admin"])
    assert plain_site.get("/api/v1/jobs/none", admin).status_code == 401
    fresh = run("admin", "token", "--team", "[bold]lab").strip()
    assert plain_site.get("/api/v1/team", fresh).json["submissions"][0]["id"] == entry
    plain_site.configure(signup="invited")
    assert "by invitation" in run("signup", "guest", fails=True)
    run("signup", "guest", "--invitation", run("admin", "token", "--invite").strip())


def test_the_host_hides_closes_backs_up_and_exports(run, entry, tiny, tmp_path):
    run("admin", "hide", entry, "--reason", "A leak")
    assert "A leak" in run("entry", entry)
    run("admin", "hide", entry, "--undo")
    assert run("admin", "close", tiny.ref, "--json")["closed"]
    assert "ranked by the private part" in run("board", tiny.ref)
    run("admin", "backup", "--out", "backup.tar")
    run("admin", "restore", "backup.tar", "--home", "restored")
    run("admin", "export", "--out", "copy", "--home", "restored")
    assert "GNN" in (tmp_path / "copy/packs" / tiny.name / "1/index.html").read_text()


def test_the_host_queues_baselines(run, plain_site, tiny):
    assert "Queued 1 job " in run("admin", "baselines", tiny.ref, "degree")
    plain_site.work()
    assert plain_site.methods(tiny) == ["degree"]


def test_rescore_and_publish_do_the_work_when_no_worker_runs(entry, plain_site, deployment, hub):
    deployment.settings = {"home": plain_site.host.settings.home}
    (job,) = json.loads(deployment.run("admin", "rescore", "--json"))["jobs"]
    assert (job["kind"], job["status"]) == ("rescore", "done")
    deployment.settings |= {"hub_endpoint": hub.url, "hub_token": TOKEN}
    printed = deployment.run("admin", "publish", "tiny-link@1", "--namespace", "lab")
    assert hub.repos["lab/tiny-link"].refs["v1"] in printed


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("board absent@1", "has no pack absent@1"),
        ("board tiny-link", "NAME@VERSION"),
        ("board tiny-link@1 --where beta", "--where takes"),
        ("board tiny-link@1 --where bta=3", "bta"),
        ("list --server nowhere", "not a server's address"),
        ("submit tiny-link@1 scores.csv --method m", "linkboard signup"),
        ("entry --publish", "Give the entry's id"),
        ("admin add absent", "no folder absent"),
        ("admin close tiny-link@1 --home absent", "not a Linkboard home"),
        ("admin publish tiny-link@1", "LINKBOARD_HUB_NAMESPACE"),
        ("admin baselines tiny-link@1 edgebank", "temporal packs"),
        ("admin hide 0123", "--reason"),
        ("admin restore scores.csv --home new", "not a whole Linkboard backup"),
        ("admin token --team absent", "No team named"),
    ],
)
def test_bad_input_gets_a_message_and_one_json_document(run, arguments, complaint):
    assert complaint in run(*arguments.split(), "--json", fails=True)["error"]["message"]


def test_a_port_in_use_is_explained(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in run("serve", "--port", taken.getsockname()[1], fails=True)


def test_a_workers_health_check_follows_its_heartbeat(run, plain_site):
    assert "No worker on this machine" in run("worker", "--check", fails=True)
    beat(plain_site.host, [Runner(plain_site.host, "train", None)])
    assert run("worker", "--check") == "Working on train\n"
