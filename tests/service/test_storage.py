"""Files on S3, and on a disk that fills up."""

import errno
import os

import httpx2
import pytest
from sqlalchemy import event

import linkboard
from linkboard.service.domain.backup import back_up, restore
from tests.support.hub import serving
from tests.support.predictions import file_of, guesses
from tests.support.site import Site, add_bare, api_path, bearer, work


def test_machines_with_their_own_homes_share_one_bucket(
    new_services, database_url, s3, tiny, tmp_path
):
    database_url = database_url or f"sqlite:///{tmp_path / 'shared.sqlite'}"
    shared = {"database_url": database_url, "storage_url": s3.new_bucket()}
    web, worker = Site(new_services(**shared)), new_services(**shared)
    web.add(tiny)
    token = web.sign_up("lab")
    sent = web.upload(tiny, token, file_of(tiny, guesses(tiny))).json
    rejected = web.upload(tiny, token, b"not a table").json
    work(worker)
    assert web.entry(sent["id"])["report"] == linkboard.evaluate(tiny, guesses(tiny)).model_dump()
    with pytest.raises(FileNotFoundError):
        web.services.storage.size(f"predictions/{rejected['id']}")
    assert not list(web.services.settings.home.rglob("sealed"))
    with serving(web.app) as url:
        assert linkboard.load(tiny.ref, url).digest == tiny.digest
    manifest = f"/datasets/linkboard/{tiny.name}/resolve/v1/manifest.json"
    part = web.call("GET", manifest, headers={"Range": "bytes=5-20"})
    assert part.data == (tiny.store.public / "manifest.json").read_bytes()[5:21]


def test_a_server_moves_from_a_folder_to_s3_and_back(plain_site, new_services, s3, tiny, tmp_path):
    plain_site.add(tiny)
    token, site = plain_site.sign_up("lab"), plain_site
    first = site.enter(tiny, token)
    for number, storage_url in enumerate((s3.new_bucket(), None)):
        back_up(site.services, backup := tmp_path / f"{number}.tar")
        restore(services := new_services(migrate=False, storage_url=storage_url), backup)
        site = Site(services)
        assert site.enter(tiny, token, method=f"m{number}")["report"] == first["report"]
    assert len(site.stored("predictions")) == 3


def test_a_bucket_that_does_not_exist_is_an_outage(new_services, s3, tiny):
    site = Site(new_services(storage_url="s3://absent/linkboard"))
    with pytest.raises(OSError, match="bucket"):
        site.add(tiny)
    assert site.get("/api/v1/packs").json["packs"] == []


def refused_for_room(site, pack, token, **details):
    reply = site.upload(pack, token, file_of(pack, guesses(pack)), **details)
    assert site.stored("predictions") == [*site.services.scratch.iterdir()] == []
    return (reply.status_code, reply.json["error"]["code"]) == (507, "disk_full")


def test_an_upload_is_refused_before_it_fills_the_disk(site, tiny):
    token = site.sign_up("lab")
    site.configure(disk_reserve_bytes=2**62)
    assert refused_for_room(site, tiny, token)
    site.configure(disk_reserve_bytes=0)
    assert site.enter(tiny, token)["status"] == "scored"


def test_a_disk_that_fills_during_a_write_damages_nothing(site, tiny, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    token = site.sign_up("lab")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_room)
        assert refused_for_room(site, tiny, token)
    assert not site.jobs()
    assert site.enter(tiny, token)["status"] == "scored"


def test_a_disk_that_fills_while_an_upload_arrives_is_explained(deployment, tiny):
    room = 2**21
    add_bare(deployment.services(), tiny)
    prelude = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    server = deployment.serve("--no-workers", prelude=prelude)
    client = server.sign_up("lab")
    url = f"{server.url}{api_path(tiny)}/submissions?method=m"
    reply = httpx2.post(url, content=bytes(20 * room), headers=bearer(client.token), timeout=60)
    assert (reply.status_code, reply.json()["error"]["code"]) == (507, "disk_full")
    assert client.team().submissions == []
    assert client.submit(tiny, guesses(tiny), "small", wait=False).status == "queued"


def test_a_full_database_keeps_the_job_until_there_is_room(plain_site, grid_pack):
    site, engine = plain_site, plain_site.services.db.engine
    site.add(grid_pack)
    sent = site.upload(grid_pack, site.sign_up("lab"), file_of(grid_pack, guesses(grid_pack))).json

    def forbid_growth(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")  # SQLite then fails as on a full disk

    event.listen(engine, "checkout", forbid_growth)
    site.work()
    (job,) = site.jobs()
    assert "disk is full" in job.error
    assert site.entry(sent["id"])["status"] == "queued"
    event.remove(engine, "checkout", forbid_growth)
    engine.dispose()
    site.let_time_pass()
    site.work()
    assert site.entry(sent["id"])["status"] == "scored"
