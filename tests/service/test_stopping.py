"""A server that may not write, and processes that are told to stop."""

import os
import signal
import subprocess

import pytest

import linkboard
from linkboard.service.infra.services import DATABASE_FILE
from tests.support.deployment import Server, environment_for, linkboard_command
from tests.support.fixtures import require_program
from tests.support.predictions import guesses
from tests.support.processes import Process, wait_until
from tests.support.site import add_bare


def bound_by_permissions():
    """What to put before a command. Root writes anywhere, unless it gives that up."""
    return [] if os.geteuid() else [require_program("setpriv"), "--bounding-set=-dac_override"]


def test_a_read_only_home_is_called_that(deployment, tiny, tmp_path):
    services = deployment.services()
    add_bare(services, tiny)
    environment = environment_for(**deployment.settings)
    server = Server(["serve", "--no-workers"], tmp_path / "log", environment)
    server.command[:0] = bound_by_permissions()
    client = deployment.enter_context(server).sign_up("lab")
    services.scratch.chmod(0o500)
    assert "The server may not write to its disk." in server.get("/healthz").json()["problems"]
    table = tiny.queries("test").assign(score=guesses(tiny), note="x" * 3000)
    table.to_csv(wordy := tmp_path / "wordy.csv", index=False)
    for predictions in (guesses(tiny), wordy):  # the second is cut off as it arrives
        with pytest.raises(linkboard.LinkboardError, match="may not write to its disk"):
            client.submit(tiny, predictions, "model")
    server.stop()
    for place, mode in ((services.scratch, 0o500), (deployment.home / DATABASE_FILE, 0o400)):
        services.scratch.chmod(0o700)
        place.chmod(mode)
        again = subprocess.run(server.command, env=environment, capture_output=True, text=True)
        assert again.returncode == 1
        assert f"may not write to {place}" in again.stderr


SLOW_DISK = """
import os, time
os.fsync = lambda _: time.sleep(600)
"""


def test_a_terminated_command_leaves_no_partial_folder(tmp_path):
    (edges := tmp_path / "edges.csv").write_text(
        "src,dst,time\n" + "".join(f"{n % 17},{n % 23 + 17},{n}\n" for n in range(600))
    )
    (folder := tmp_path / "packs").mkdir()
    command = [*linkboard_command(SLOW_DISK), "import", edges, "--name=a", "--out", folder / "a"]
    with Process(command, tmp_path / "log") as importing:
        wait_until(lambda: importing._still_running() and list(folder.iterdir()), "the draft")
    assert importing.popen.returncode == 128 + signal.SIGTERM
    assert not list(folder.iterdir())


def test_a_terminated_worker_leaves_no_partial_file_and_no_scratch(deployment, tiny, tmp_path):
    services = deployment.services()
    add_bare(services, tiny, keep=["baseline"])
    (tmp_path / "sitecustomize.py").write_text(SLOW_DISK)  # which the job's process runs too
    prelude = f"import os; os.environ['PYTHONPATH'] = {str(tmp_path)!r}"
    worker = deployment.worker("build", prelude=prelude)
    wait_until(lambda: list(deployment.home.rglob("*.partial")), "a half-stored file")
    worker.stop()
    assert not [*deployment.home.rglob("*.partial"), *services.scratch.iterdir()]
