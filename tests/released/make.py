"""Makes this release's fixtures: `python -m tests.released.make`. They never change afterwards."""

import json
import shutil
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

import linkboard
from linkboard.service.domain.backup import back_up
from tests.support.packs import tiny_pack, tiny_spec
from tests.support.predictions import file_of, guesses
from tests.support.site import Site, open_services

ARCHIVE = Path(__file__).with_name(f"{version('linkboard')}.tar.xz")
SMALL = {"nodes": 50, "mean_degree": 6, "beta": 2}
FEATURES = {"features": 8, "beta_b": 3, "gamma_n": 3.5, "gamma_f": 3.5, "mean_features": 2}
SPECS = [
    tiny_spec("link", realisations=2, **SMALL, **FEATURES),
    tiny_spec("node", realisations=2, **SMALL, **FEATURES),
    tiny_spec("temporal", **SMALL | {"mean_degree": 3, "snapshots": 12}),
]


def make(folder):
    site = Site(open_services(home=folder / "home"))
    token, packs = site.sign_up("lab"), {}
    for spec in SPECS:
        pack = packs[spec["task"]] = tiny_pack(folder / spec["task"], spec)
        runs = np.column_stack([guesses(pack, seed=seed).round(1) for seed in range(2)])
        linkboard.write_predictions(pack, runs, folder / f"{pack.task}.csv")
        site.add(pack, keep=["baseline"] if pack.task == "link" else [])
        site.enter(pack, token, runs, "two runs")
        site.work()
    link = packs["link"]
    site.enter(link, token, guesses(link, 2).round(1), "unpublished", private=True)
    site.close(packs["node"])
    expected = {
        "token": token,
        "team": site.get("/api/v1/team", token).json,
        "boards": {task: site.board(pack) for task, pack in packs.items()},
        "reports": {
            task: linkboard.evaluate(pack, folder / f"{task}.csv").model_dump()
            for task, pack in packs.items()
        },
    }
    (folder / "expected.json").write_text(json.dumps(expected, indent=1))
    site.upload(link, token, file_of(link, folder / "link.csv"), "waiting")
    back_up(site.services, folder / "backup.tar")
    site.services.db.engine.dispose()  # folds SQLite's log into its one file
    shutil.rmtree(site.services.scratch)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        make(Path(name))
        with tarfile.open(ARCHIVE, "x:xz") as tar:
            tar.add(name, ".", filter=anonymous)
