"""A whole server inside this process: Flask's test client, and jobs done on request."""

import os
from unittest import mock

from sqlalchemy import delete, select, update

from linkboard.packs.progress import silent
from linkboard.service import accounts
from linkboard.service.app import create_app
from linkboard.service.db.tables import JobRow
from linkboard.service.host import Host
from linkboard.service.jobs.child import attempt
from linkboard.service.jobs.queue import QUEUES, claim_next, give_up
from linkboard.service.settings import Settings
from linkboard.service.versions import add_pack

from .predictions import file_of, guesses


def open_host(migrate=True, **settings):
    """With only these settings, whatever the environment holds."""
    others = {k: v for k, v in os.environ.items() if not k.startswith("LINKBOARD_")}
    with mock.patch.dict(os.environ, others, clear=True):
        return Host(Settings(**{"device": "cpu"} | settings), migrate)


def add_bare(host, pack, keep=()):
    """Add a pack, and drop the jobs that follow unless their kind is in `keep`."""
    row, _ = add_pack(host, pack.store.public.parent)
    with host.db.write() as session:
        session.execute(
            delete(JobRow).where(JobRow.subject == row.digest, JobRow.kind.not_in(keep))
        )
    return row


def work(host, *queues):
    """Do every job that is ready, as a worker's child would."""
    while claim := next(filter(None, (claim_next(host, q) for q in queues or QUEUES)), None):
        if fault := attempt(host, claim, silent):
            give_up(host, claim, *fault)


def api_path(pack):
    return f"/api/v1{page_path(pack)}"


def page_path(pack):
    return f"/packs/{pack.name}/{pack.version}"


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


class Site:
    def __init__(self, host):
        self.host, self.app = host, create_app(host)

    def configure(self, **settings):
        self.host.settings = self.host.settings.model_copy(update=settings)

    def call(self, method, path, token=None, headers=None, **options):
        headers = bearer(token) | (headers or {})
        return self.app.test_client().open(path, method=method, headers=headers, **options)

    def get(self, path, token=None, **query):
        return self.call("GET", path, token, query_string=query or None)

    def add(self, pack, keep=()):
        return add_bare(self.host, pack, keep)

    def work(self, *queues):
        work(self.host, *queues)

    def jobs(self, **which):
        with self.host.db.read() as session:
            return session.scalars(select(JobRow).filter_by(**which)).all()

    def let_time_pass(self):
        """Every lease runs out, and so does every pause before a retry."""
        with self.host.db.write() as session:
            session.execute(update(JobRow).values(lease_until=0, not_before=0))

    def sign_up(self, name):
        return self.call("POST", "/api/v1/teams", json={"name": name}).json["token"]

    def admin(self):
        return accounts.issue_for_host(self.host, None)

    def upload(self, pack, token, content, method="model", **details):
        query = {"method": method, **details}
        path = f"{api_path(pack)}/submissions"
        return self.call("POST", path, token, data=content, query_string=query)

    def enter(self, pack, token, values=None, method="model", **details):
        """Submit predictions, score them, and return the submission."""
        content = file_of(pack, guesses(pack) if values is None else values)
        reply = self.upload(pack, token, content, method, **details)
        assert reply.status_code == 202, reply.text
        self.work("score")
        return self.entry(reply.json["id"], token)

    def entry(self, submission_id, token=None):
        return self.get(f"/api/v1/submissions/{submission_id}", token).json

    def change(self, submission_id, token, **changes):
        return self.call("PATCH", f"/api/v1/submissions/{submission_id}", token, json=changes)

    def board(self, pack, **query):
        return self.get(f"{api_path(pack)}/leaderboard", **query).json

    def methods(self, pack, **query):
        return [entry["method"] for entry in self.board(pack, **query)["entries"]]

    def close(self, pack):
        assert self.call("POST", f"{api_path(pack)}/close", self.admin()).json["closed"]

    def stored(self, folder):
        return sorted(path.name for path in (self.host.storage.folder / folder).glob("*"))
