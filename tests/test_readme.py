"""The Python of the README and of the submitting guide, run as written against a server."""

import re
from pathlib import Path

import pytest

import linkboard
from linkboard.baselines.registry import run_baseline
from tests.support.deployment import Deployment
from tests.support.site import add_bare

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def server(tmp_path_factory, link_pack):
    with Deployment(tmp_path_factory.mktemp("readme")) as deployment:
        add_bare(deployment.host(), link_pack)
        yield deployment.serve()


@pytest.mark.parametrize("page", ["README.md", "docs/submitting.md"])
def test_the_python_enters_the_degree_product(server, link_pack, page, monkeypatch):
    client = server.sign_up(Path(page).stem)
    monkeypatch.setenv("LINKBOARD_SERVER", client.server)
    monkeypatch.setenv("LINKBOARD_TOKEN", client.token)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)
    exec("\n".join(blocks), names := {})
    expected = linkboard.evaluate(link_pack, run_baseline("degree", link_pack))
    assert names["entry"].report.tracks == expected.tracks
