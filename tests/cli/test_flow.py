"""From a file or a preset to a scored entry on the board, by the commands, as real processes."""

import csv
import json

import pytest


def walk_through(deployment, pack, baseline):
    """The server's report, once it is seen to equal `evaluate` and to stand on the board."""
    run, work = deployment.run, deployment.folder
    run("admin", "add", work / "built")
    server = deployment.serve()
    deployment.settings = {"server": server.url}
    run("signup", "my-lab")
    run("download", pack, "--out", work / "mine")
    assert not list((work / "mine").rglob("sealed"))
    run("baseline", baseline, work / "mine", "--out", work / "scores.csv")
    printed = run("submit", pack, work / "scores.csv", "--method", "Mine")
    report = json.loads(run("evaluate", work / "built", work / "scores.csv", "--json"))
    assert f"{report['headline']['value']:.4f}" in printed
    server.wait_for_jobs()
    entries = {e["method"]: e for e in json.loads(run("board", pack, "--json"))["entries"]}
    assert server.get(f"/api/v1/submissions/{entries['Mine']['id']}").json()["report"] == report
    assert entries["Mine"]["tracks"] == entries[baseline]["tracks"] == report["tracks"]
    assert "my-lab" in server.get(f"/packs/{pack.replace('@', '/')}").text
    server.stop()
    assert server.popen.returncode == 0
    assert "Traceback" not in server.output
    return report


def test_real_data(deployment, data):
    options = ["--name", "uci", "--protocol", "paper", "--out", deployment.folder / "built"]
    deployment.run("import", data / "ml_uci.csv", *options)
    report = walk_through(deployment, "uci@1", "edgebank-tw")
    with (data.parent / "reference" / "edgebank.csv").open() as file:
        published = {tuple(row[:3]): row[3:] for row in csv.reader(file)}
    for track in ("random", "historical", "inductive"):
        auroc, ap = map(float, published["uci", "edgebank-tw", track])
        assert report["tracks"][track] == pytest.approx({"auroc": auroc, "ap": ap}, abs=0.015)


def test_a_hidden_label_pack(deployment):
    deployment.run("generate", "hypnf-lp-mini", "--out", deployment.folder / "built")
    assert walk_through(deployment, "hypnf-lp-mini@1", "adamic-adar")["part"] == "public"
