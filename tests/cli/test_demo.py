import re

from sqlalchemy import update

import linkboard
from linkboard.service.demo import queue_training
from linkboard.service.infra.db.tables import JobRow
from tests.support.deployment import Server, environment_for


def test_the_demo_serves_boards_and_a_second_run_reuses_them(deployment, tmp_path):
    # It must ignore the settings of a real deployment.
    environment = environment_for(database_url="postgresql://127.0.0.1:9/real", hub_namespace="x")
    arguments = ["demo", "--home", tmp_path / "demo", "--no-train"]
    demo = Server(arguments, tmp_path / "demo.log", environment)
    with demo:
        assert demo.get("/").text.count("-mini@1") == 4
        demo.wait_for_jobs(240)
        token = re.search(r"LINKBOARD_TOKEN=(\S+)", demo.output)[1]
        client = linkboard.Client(demo.url, token)
        packs = client.packs()
        assert all(len(client.leaderboard(pack.ref).entries) >= 3 for pack in packs)
        assert '"failed"' not in demo.get("/metrics").text
        deployment.settings = {"server": demo.url, "token": token}
        for command in re.findall(r"^  \S+ ((?:baseline|submit) .*)", demo.output, re.MULTILINE):
            deployment.run(*command.replace("work/", f"{tmp_path}/").split())
    with demo:
        assert demo.said(token)
        assert not demo.said("Building")
        assert client.packs() == packs
        assert [entry.status for entry in client.team().submissions] == ["scored"]


def test_the_demo_queues_each_packs_training_once(plain_site, tiny_stream):
    plain_site.add(tiny_stream)
    assert queue_training(plain_site.services)
    queued = plain_site.jobs(kind="train")
    assert "tgn" in {job.payload["model"] for job in queued}
    with plain_site.services.db.write() as session:
        session.execute(update(JobRow).values(status="done"))
    assert not queue_training(plain_site.services)
    assert len(plain_site.jobs()) == len(queued)
