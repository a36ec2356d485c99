import errno
import hashlib
import io
import json
import tarfile

import pytest
from sqlalchemy import inspect, text

import linkboard
from linkboard.service.domain.backup import back_up, restore
from linkboard.service.domain.rescoring import queue_rescoring
from tests.support.predictions import file_of, guesses
from tests.support.site import Site


def test_a_backup_restores_onto_the_other_database(site, tiny, new_services, postgres, tmp_path):
    token = site.sign_up("图模型")
    scored = site.enter(tiny, token)
    site.enter(tiny, token, guesses(tiny, 2), "unpublished", private=True)
    site.upload(tiny, token, b"not a table", "rejected")
    site.work()
    waiting = site.upload(tiny, token, file_of(tiny, guesses(tiny)), "waiting").json
    back_up(site.services, backup := tmp_path / "backup.tar")
    assert backup.stat().st_mode & 0o077 == 0

    other = postgres.new_database() if site.services.db.is_sqlite else None
    restore(services := new_services(migrate=False, database_url=other), backup)
    copy = Site(services)
    assert copy.board(tiny) == site.board(tiny)
    assert copy.get("/api/v1/team", token).json == site.get("/api/v1/team", token).json
    queue_rescoring(services, None)
    copy.work()
    assert {job.status for job in copy.jobs()} == {"done"}
    for entry in (scored, waiting):
        assert copy.entry(entry["id"])["report"] == scored["report"]


def test_nothing_is_overwritten(site, tmp_path):
    back_up(site.services, backup := tmp_path / "backup.tar")
    with pytest.raises(linkboard.LinkboardError, match="already exists"):
        back_up(site.services, backup)
    with pytest.raises(linkboard.LinkboardError, match="already holds packs"):
        restore(site.services, backup)


@pytest.mark.parametrize("fault", ["cut short", "changed"])
def test_a_damaged_backup_restores_nothing(plain_site, tiny, new_services, tmp_path, fault):
    plain_site.add(tiny)
    back_up(plain_site.services, backup := tmp_path / "backup.tar")
    whole = backup.read_bytes()
    damaged = whole[: len(whole) // 2] if fault == "cut short" else whole.replace(b"PAR1", b"PAR2")
    (tmp_path / "damaged.tar").write_bytes(damaged)
    services = new_services(migrate=False)
    with pytest.raises(linkboard.LinkboardError, match="not a whole Linkboard backup"):
        restore(services, tmp_path / "damaged.tar")
    assert not [*services.storage.folder.iterdir(), *inspect(services.db.engine).get_table_names()]
    restore(services, backup)
    assert Site(services).board(tiny)["digest"] == tiny.digest


def test_a_restore_that_stops_half_way_says_so_and_can_be_repeated(
    plain_site, tiny, new_services, tmp_path, monkeypatch
):
    plain_site.add(tiny)
    back_up(plain_site.services, backup := tmp_path / "backup.tar")
    services = new_services(migrate=False)
    put, room = services.storage.put, iter(range(3))

    def put_until_full(*arguments, **options):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        put(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(services.storage, "put", put_until_full)
        with pytest.raises(linkboard.LinkboardError, match=r"No space.*Some files were written"):
            restore(services, backup)
    assert restore(services, backup) == []
    assert Site(services).board(tiny)["digest"] == tiny.digest


def test_an_older_backup_restores_where_a_server_has_started_beside_another_program(
    new_services, database_url, tmp_path
):
    old = new_services(migrate=False)
    old.db.migrate("0001")
    with tarfile.open(backup := tmp_path / "old.tar", "w") as tar:
        team = b'{"id": "a", "name": "lab", "name_key": "lab", "created_at": 0}\n'
        dumps = {f"tables/{name}.jsonl": b"" for name in inspect(old.db.engine).get_table_names()}
        dumps = {n: d for n, d in dumps.items() if "alembic" not in n} | {
            "tables/teams.jsonl": team
        }
        hashes = {name: hashlib.sha256(dump).hexdigest() for name, dump in dumps.items()}
        dumps["backup.json"] = json.dumps({"revision": "0001", "sha256": hashes}).encode()
        for name, content in dumps.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(member, io.BytesIO(content))
    services = new_services(database_url=database_url)
    with services.db.write() as session:
        session.execute(text("CREATE TABLE theirs AS SELECT 7 AS value"))
    restore(services, backup)
    assert Site(services).get("/api/v1/teams/a").json["name"] == "lab"
    with services.db.read() as session:
        assert session.scalar(text("SELECT value FROM theirs")) == 7
