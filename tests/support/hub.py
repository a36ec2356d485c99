"""A stand-in for the Hugging Face Hub: as much of it as the real client needs to publish."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

import yaml
from flask import Flask, Response, abort, jsonify, request
from werkzeug.serving import WSGIRequestHandler, make_server

TOKEN = "hf_" + "standin" * 4
_API = "/api/datasets/<owner>/<name>"


@dataclass
class Repo:
    commits: dict = field(default_factory=lambda: {"0" * 40: {".gitattributes": b""}})
    refs: dict = field(default_factory=lambda: {"main": "0" * 40})
    private: bool = False

    def files(self, revision):
        return self.commits[self.refs.get(revision, revision)]


class Hub:
    """`before` and `after` map a route's name to statuses or replies, each of which replaces one of
    its own: before its work, or after, as when a reply is lost. None lets a request through."""

    def __init__(self):
        self.repos, self.blobs = {}, {}
        self.before, self.after, self.calls = {}, {}, []
        self.damage_next_upload = False
        self.app = Flask(__name__)
        for method, rule, view in (
            ("POST", "/api/repos/create", self.create),
            ("POST", "/api/validate-yaml", self.validate),
            ("GET", f"{_API}/revision/<revision>", self.describe),
            ("GET", f"{_API}/refs", self.list_refs),
            ("GET", f"{_API}/tree/<revision>", self.tree),
            ("POST", f"{_API}/preupload/<revision>", self.preupload),
            ("POST", f"{_API}/commit/<revision>", self.commit),
            ("POST", f"{_API}/tag/<revision>", self.tag),
            ("POST", "/datasets/<owner>/<name>.git/info/lfs/objects/batch", self.batch),
            ("PUT", "/blobs/<oid>", self.upload),
            ("GET", "/datasets/<owner>/<name>/resolve/<revision>/<path:path>", self.resolve),
        ):
            self.app.add_url_rule(rule, view_func=view, methods=[method])
        self.app.before_request(self._begin)
        self.app.after_request(lambda reply: self._fault(self.after) or reply)

    def create(self):
        repo_id = f"{request.json['organization']}/{request.json['name']}"
        status = 409 if repo_id in self.repos else 200
        # As in an organisation whose repositories are private unless asked otherwise.
        public = request.json.get("visibility") == "public" or request.json.get("private") is False
        self.repos.setdefault(repo_id, Repo(private=not public))
        return {"url": f"{request.host_url}datasets/{repo_id}"}, status

    def validate(self):
        card = yaml.safe_load(request.json["content"].split("---\n")[1])
        if card["license"] == "other" and not re.fullmatch("[a-z0-9.-]+", card["license_name"]):
            return {"errors": [{"message": "license_name is not valid"}]}, 400
        return {}

    def describe(self, owner, name, revision):
        repo, commit = self._find(owner, name, revision)
        siblings = [{"rfilename": path} for path in repo.files(commit)]
        return {
            "id": f"{owner}/{name}",
            "sha": commit,
            "siblings": siblings,
            "private": repo.private,
        }

    def list_refs(self, owner, name):
        refs = self._find(owner, name)[0].refs
        main, *tags = ({"name": r, "ref": r, "targetCommit": c} for r, c in refs.items())
        return {"branches": [main], "tags": tags, "converts": []}

    def tree(self, owner, name, revision):
        repo, commit = self._find(owner, name, revision)
        return jsonify([_listed(path, content) for path, content in repo.files(commit).items()])

    def preupload(self, owner, name, revision):
        held, files = self._find(owner, name)[0].files("main"), []
        for path in (file["path"] for file in request.json["files"]):
            mode = "lfs" if _is_large(path) else "regular"
            oid = _oid(path, held[path]) if path in held else None
            files.append({"path": path, "uploadMode": mode, "shouldIgnore": False, "oid": oid})
        return {"files": files}

    def batch(self, owner, name):
        objects = request.json["objects"]
        for wanted in objects:
            if wanted["oid"] not in self.blobs:
                wanted["actions"] = {"upload": {"href": f"{request.host_url}blobs/{wanted['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def upload(self, oid):
        self.blobs[oid] = request.get_data()
        return {}

    def commit(self, owner, name, revision):
        repo, head = self._find(owner, name)
        files = dict(repo.files(head))
        for line in map(json.loads, request.get_data().splitlines()):
            key, value = line["key"], line["value"]
            if key == "header" and value.get("parentCommit", head) != head:
                return {"error": "A commit has happened since."}, 412
            if key == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif key == "lfsFile":
                files[value["path"]] = self.blobs[value["oid"]] + b"!" * self.damage_next_upload
                self.damage_next_upload = False
            elif key == "deletedFile":
                del files[value["path"]]
        commit = repo.refs["main"] = hashlib.sha1(head.encode() + request.get_data()).hexdigest()
        repo.commits[commit] = files
        url = f"{request.host_url}datasets/{owner}/{name}/commit/{commit}"
        return {"commitOid": commit, "commitUrl": url}

    def tag(self, owner, name, revision):
        repo, commit = self._find(owner, name, revision)
        if request.json["tag"] in repo.refs:
            return {"error": "The tag exists."}, 409
        repo.refs[request.json["tag"]] = commit
        return {}

    def resolve(self, owner, name, revision, path):
        repo, commit = self._find(owner, name, revision)
        if (content := repo.files(commit).get(path)) is None:
            _missing("EntryNotFound")
        return content, {"X-Repo-Commit": commit, "ETag": f'"{_oid(path, content)}"'}

    def _find(self, owner, name, revision="main"):
        repo = self.repos.get(f"{owner}/{name}") or _missing("RepoNotFound")
        commit = repo.refs.get(revision, revision)
        return (repo, commit) if commit in repo.commits else _missing("RevisionNotFound")

    def _begin(self):
        self.calls.append(request.endpoint)
        if request.method == "POST" and request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return {"error": "Invalid credentials."}, 401
        return self._fault(self.before)

    def _fault(self, plan):
        waiting = plan.get(request.endpoint)
        if waiting and (status := waiting.pop(0)):
            if not isinstance(status, int):
                return self.app.make_response(status)
            return Response("{}", status, {"Retry-After": "0"}, mimetype="application/json")
        return None


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def serving(app):
    """Serve a WSGI application on loopback from a thread, and give its address."""
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=_Quiet)
    thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


def _missing(code):
    abort(Response("{}", 404, {"X-Error-Code": code}, mimetype="application/json"))


def _is_large(path):
    return path.endswith((".parquet", ".png"))


def _oid(path, content):
    if _is_large(path):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def _listed(path, content):
    entry = {"type": "file", "path": path, "size": len(content), "oid": _oid(path, content)}
    large = {"oid": entry["oid"], "size": len(content), "pointerSize": 130}
    return entry | ({"lfs": large} if _is_large(path) else {})
