import pytest

import linkboard
from linkboard.service.domain.backup import back_up, restore
from linkboard.service.domain.entries import queue_rescoring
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
    restore(services, backup)
    assert Site(services).board(tiny)["digest"] == tiny.digest
