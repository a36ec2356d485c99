"""Leases, retries and the order of work, on each database."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from linkboard.packs.progress import silent
from linkboard.service.domain import job_queue
from linkboard.service.jobs import scoring
from linkboard.service.jobs.child import attempt
from tests.support.predictions import file_of, guesses


@pytest.fixture
def waiting(site, tiny):
    return site.upload(tiny, site.sign_up("lab"), file_of(tiny, guesses(tiny))).json["id"]


def test_each_job_is_claimed_once(site, tiny):
    token = site.sign_up("lab")
    sent = [site.upload(tiny, token, b"file", f"m{n}").json["id"] for n in range(6)]
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: job_queue.claim_next(site.services, "score"), range(16)))
    assert sorted(claim.subject for claim in claims if claim) == sorted(sent)


def test_a_silent_workers_job_moves_on_and_its_late_result_is_dropped(site, waiting):
    late = job_queue.claim_next(site.services, "score")
    job_queue.requeue_lost(site.services)
    assert site.entry(waiting)["status"] == "scoring"
    site.let_time_pass()
    job_queue.requeue_lost(site.services)
    assert site.entry(waiting)["status"] == "queued"
    second = job_queue.claim_next(site.services, "score")
    attempt(site.services, late, silent)
    assert site.entry(waiting)["status"] == "scoring"
    attempt(site.services, second, silent)
    assert site.entry(waiting)["status"] == "scored"


def test_a_renewed_lease_is_kept(site, waiting):
    claim = job_queue.claim_next(site.services, "score")
    site.let_time_pass()
    job_queue.renew(site.services, claim, {"stage": "Scoring", "done": 1, "total": 2})
    job_queue.requeue_lost(site.services)
    state = site.get(f"/api/v1/jobs/{claim.id}", site.admin()).json
    assert (state["status"], state["progress"]["done"]) == ("running", 1)


def test_a_job_that_keeps_losing_its_worker_ends_failed(site, waiting):
    site.configure(max_attempts=2)
    for _ in range(2):
        job_queue.claim_next(site.services, "score")
        site.let_time_pass()
        job_queue.requeue_lost(site.services)
    entry = site.entry(waiting)
    assert entry["status"] == "failed"
    assert entry["error"]["message"] == "Its worker stopped answering. It was tried 2 times."


def test_a_job_handed_back_has_used_no_attempt(site, waiting):
    job_queue.hand_back(site.services, job_queue.claim_next(site.services, "score"))
    assert [(job.status, job.attempts) for job in site.jobs()] == [("queued", 0)]


@pytest.mark.parametrize(
    ("error", "status", "reason"),
    [
        (ConnectionError("secret-host is down"), "queued", "storage failed"),
        (MemoryError(), "failed", "ran out of memory"),
        (KeyError("secret-host"), "failed", "fault of its own"),
    ],
)
def test_only_passing_faults_are_tried_again(site, waiting, monkeypatch, error, status, reason):
    def broken(*_):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(scoring, "score_blocks", broken)
        site.work()
    (job,) = site.jobs()
    assert job.status == site.entry(waiting)["status"] == status
    assert reason in job.error
    assert "secret-host" not in job.error
    site.let_time_pass()
    site.work()
    assert site.entry(waiting)["status"] == status.replace("queued", "scored")
