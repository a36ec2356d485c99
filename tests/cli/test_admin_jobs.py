"""The host's commands for the queue, and what any command does with a failing world."""

import subprocess

from sqlalchemy import text

from tests.support.deployment import environment_for, linkboard_command


def test_the_host_lists_and_cancels_a_baseline(run, tiny):
    assert run("admin", "jobs") == "No job is running or waiting.\n"
    run("admin", "baselines", tiny.ref, "gcn")
    _, line = run("admin", "jobs").splitlines()
    for words in ("gcn on tiny-link@1", "Pieces: 0 of 8", "No worker can run it"):
        assert words in line
    assert run("admin", "cancel", line.split()[0]) == "Cancelled train: gcn on tiny-link@1.\n"
    assert run("admin", "jobs", "--json") == {"jobs": []}
    assert "`linkboard admin jobs`" in run("admin", "cancel", "0123", fails=True)


def test_a_database_that_fails_under_a_command_is_explained(run, plain_site):
    with plain_site.services.db.write() as session:
        session.execute(text("DROP TABLE jobs"))
    error = run("admin", "jobs", "--json", fails=True)["error"]
    assert (error["code"], "no such table" in error["message"]) == ("unavailable", True)


def test_a_name_that_the_terminal_cannot_show_is_escaped(plain_site, tiny):
    plain_site.add(tiny)
    plain_site.upload(tiny, plain_site.sign_up("Zürich"), b"file")
    environment = environment_for(home=plain_site.services.settings.home)
    command = [*linkboard_command(), "admin", "jobs"]
    printed = subprocess.check_output(command, env=environment | {"PYTHONIOENCODING": "ascii"})
    assert rb"Z\xfcrich" in printed
