import json
import sys

import pytest

import linkboard
from linkboard.cli.main import main
from tests.support.fixtures import *  # noqa: F403
from tests.support.hub import serving
from tests.support.predictions import guesses


@pytest.fixture
def run(plain_site, tiny, monkeypatch, capsys, tmp_path):
    """Runs a command, and gives what it printed: parsed after --json, its error if it `fails`."""

    def command(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["linkboard", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        out, err = capsys.readouterr()
        assert bool(end.value.code) == fails, err
        return json.loads(out) if "--json" in arguments else err if fails else out

    plain_site.add(tiny)
    monkeypatch.chdir(tmp_path)
    linkboard.write_predictions(tiny, guesses(tiny), "scores.csv")
    with serving(plain_site.app) as url:
        settings = {"SERVER": url, "HOME": plain_site.services.settings.home, "CONFIG": tmp_path}
        for name, value in (settings | {"DEVICE": "cpu"}).items():
            monkeypatch.setenv(f"LINKBOARD_{name}", str(value))
        yield command
