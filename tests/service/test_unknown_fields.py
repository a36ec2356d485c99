"""A request with an unknown field is refused, and a reply with an unknown value is read."""

import pytest

from linkboard.service.web.api.routing import _documented_paths
from linkboard.submissions.schemas import Leaderboard, PackDetail, Submission
from tests.support.site import api_path


@pytest.fixture
def entered(plain_site, tiny):
    plain_site.add(tiny)
    token = plain_site.sign_up("lab")
    return plain_site, token, plain_site.enter(tiny, token, private=True)


def test_a_misspelt_field_is_named(entered, tiny):
    site, token, entry = entered
    replies = [
        site.change(entry["id"], token, visiblity="public"),
        site.call("POST", "/api/v1/teams", json={"name": "other", "visiblity": 1}),
        site.upload(tiny, token, b"", visiblity="private"),
    ]
    for reply in replies:
        assert reply.status_code == 422
        assert "visiblity" in reply.json["error"]["message"]


def test_a_field_with_two_values_is_refused(entered, tiny):
    reply = entered[0].get(f"{api_path(tiny)}/leaderboard", q=["a", "b"])
    assert "'q' several values" in reply.json["error"]["message"]


def test_every_route_that_is_read_refuses_an_unknown_query(entered, tiny):
    site, token, entry = entered
    values = {"name": tiny.name, "version": 1, "submission_id": entry["id"], "kind": "csv"}
    admin, refused = site.admin(), []
    for path, operations in site.get("/openapi.json").json["paths"].items():
        if path.startswith("/api/v1") and "get" in operations:
            caller = admin if "Hosting" in operations["get"]["tags"] else token
            reply = site.get(path.format_map(_OrAnything(values)), caller, sorted="x")
            assert reply.status_code == 422, path
            refused.append("sorted" in reply.json["error"]["message"])
    assert len(refused) > 8
    assert all(refused)


class _OrAnything(dict):
    def __missing__(self, name):
        return "1"


def test_replies_from_a_newer_server_are_read(entered, tiny):
    site, _, entry = entered
    flags = [{"kind": "new kind", "message": ""}]
    entry |= {"status": "paused", "visibility": "embargoed", "flags": flags, "added": 1}
    entry["report"]["part"] = "third"
    assert Submission.model_validate(entry).status == "paused"
    detail = site.get(api_path(tiny)).json | {"task": "cluster", "answers": "delayed"}
    detail["manifest"] |= {"task": "cluster", "tracks": ["new"], "protocol": "other", "format": 99}
    assert PackDetail.model_validate(detail).manifest.task == "cluster"
    assert Leaderboard.model_validate(site.board(tiny) | {"part": "third"}).part == "third"


def test_checking_a_query_does_not_write_the_openapi_document_each_time(plain_site):
    _documented_paths.cache_clear()
    written, complete = [], plain_site.app.spec_callback
    plain_site.app.spec_processor(lambda spec: written.append(spec) or complete(spec))
    for _ in range(3):
        assert plain_site.get("/api/v1/packs", unknown=1).status_code == 422
    assert len(written) == 1
