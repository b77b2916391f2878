"""A stand-in for the Hugging Face hub on the loopback interface, for the real client to talk to."""

import base64
import hashlib
import json
import re
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from support import environment

TOKEN = "hf_madeUpForTheseTests"
LARGE = (".safetensors", ".parquet")


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=dict)
    public_commits: list = field(default_factory=list)
    """Those that arrived while everyone could see them."""

    @property
    def head(self):
        return list(self.commits)[-1]

    @property
    def files(self):
        return self.commits[self.head]

    def commit(self, changes):
        """A content of None deletes its file."""
        files = (self.files if self.commits else {}) | changes
        commit = sha256(repr((id(self), len(self.commits))).encode())[:40]
        self.commits[commit] = {name: content for name, content in files.items() if content is not None}
        self.public_commits += [] if self.private else [commit]
        return commit


class Hub(ThreadingHTTPServer):
    """Its one user is `me`. Repositories go by names such as "models/me/bert" and "datasets/me/pairs"."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.home = f"http://127.0.0.1:{self.server_port}", home
        self.repos, self.large_files, self.is_full = {}, {}, False

    def create(self, name, files, *, private=True):
        self.repos[name] = Repo(private)
        self.repos[name].commit({".gitattributes": b"*.safetensors filter=lfs\n", **files})
        return self.repos[name]

    def python(self, *arguments, **variables):
        """The client reads its settings when it is imported, so it runs in a process that knows no other hub."""
        inherited = {name: value for name, value in environment().items() if not name.startswith(("HF_", "HUGGING"))}
        client = {"HF_ENDPOINT": self.url, "HF_HOME": str(self.home), "HF_TOKEN": TOKEN, "HF_HUB_DISABLE_XET": "1"}
        quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0", "no_proxy": "127.0.0.1"}
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=inherited | client | quiet | variables,
            cwd=self.home,
            capture_output=True,
            text=True,
            timeout=600,
        )


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        path = unquote(urlsplit(self.path).path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.logged_in = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if path == "/api/validate-yaml":
            return self.send(200, {})
        if path == "/api/repos/create":
            return self.create()
        if path.startswith("/storage/"):
            self.server.large_files[sha256(self.body)] = self.body
            return self.send(200, {})
        parts = re.fullmatch(r"(?:/api)?(?:/(models|datasets))?/([^/]+/[^/]+?)(?:\.git)?(?:/([\w-]+)/?(.*))?", path)
        kind, self.hub_id, action, rest = parts.groups() if parts else (None,) * 4
        self.repo = self.server.repos.get(f"{kind or 'models'}/{self.hub_id}")
        if not self.repo or (self.repo.private and not self.logged_in):
            return self.send(404 if self.logged_in else 401, {}, {"X-Error-Code": "RepoNotFound"})
        revision, _, self.name = (rest or "main").partition("/")
        self.at = revision if revision in self.repo.commits else self.repo.head
        if action in ("revision", "tree", "resolve") and revision not in ("main", self.at):
            return self.send(404, {}, {"X-Error-Code": "RevisionNotFound"})
        self.files = self.repo.commits[self.at]
        return getattr(self, f"on_{action or 'revision'}".replace("-", "_"))()

    do_GET = do_HEAD = do_POST = do_PUT = answer  # noqa: N815

    def create(self):
        asked = json.loads(self.body)
        if not self.logged_in or asked["organization"] != "me":
            return self.send(403 if self.logged_in else 401, {"error": "You may not create this repository"})
        name = f"{asked.get('type', 'model')}s/me/{asked['name']}"
        exists = name in self.server.repos
        if not exists:
            self.server.create(name, {}, private=wants_private(asked))
        return self.send(409 if exists else 200, {"url": f"{self.server.url}/{name.removeprefix('models/')}"})

    def on_settings(self):
        self.repo.private = wants_private(json.loads(self.body))
        self.send(200, {})

    def on_revision(self):
        siblings = [{"rfilename": name} for name in self.files]
        self.send(200, {"id": self.hub_id, "sha": self.at, "private": self.repo.private, "siblings": siblings})

    def on_tree(self):
        if self.name:
            return self.send(404, {}, {"X-Error-Code": "EntryNotFound"})
        return self.send(200, [entry(name, content) for name, content in self.files.items()])

    def on_paths_info(self):
        asked = unquote(self.body.decode())
        self.send(200, [entry(name, content) for name, content in self.files.items() if f"paths={name}" in asked])

    def on_resolve(self):
        if self.name not in self.files:
            return self.send(404, {}, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": self.at})
        content = self.files[self.name]
        headers = {"X-Repo-Commit": self.at, "ETag": f'"{sha256(content)}"'}
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            return self.send(206, content[int(wanted[1]) : int(wanted[2]) + 1], headers)
        return self.send(200, content, headers)

    def on_preupload(self):
        names = [file["path"] for file in json.loads(self.body)["files"]]
        modes = [{"path": name, "uploadMode": "lfs" if name.endswith(LARGE) else "regular"} for name in names]
        self.send(200, {"files": [mode | {"shouldIgnore": False} for mode in modes]})

    def on_info(self):
        """Git LFS asks where to put large files."""
        if self.server.is_full:
            return self.send(403, {"error": "Private repository storage limit reached"})
        upload = {"actions": {"upload": {"href": f"{self.server.url}/storage/"}}}
        return self.send(200, {"objects": [one | upload for one in json.loads(self.body)["objects"]]})

    def on_commit(self):
        contents = {
            "file": lambda value: base64.b64decode(value["content"]),
            "lfsFile": lambda value: self.server.large_files[value["oid"]],
            "deletedFile": lambda value: None,
        }
        _, *lines = map(json.loads, self.body.splitlines())
        commit = self.repo.commit({line["value"]["path"]: contents[line["key"]](line["value"]) for line in lines})
        self.send(200, {"commitOid": commit, "commitUrl": f"{self.server.url}/{self.hub_id}/commit/{commit}"})

    def send(self, status, content, headers=None):
        is_file = isinstance(content, bytes)
        content = content if is_file else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/octet-stream" if is_file else "application/json")
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def wants_private(asked):
    return asked.get("private") or asked.get("visibility") == "private"


def entry(name, content):
    large = {"lfs": {"oid": sha256(content), "size": len(content), "pointerSize": 130}} if name.endswith(LARGE) else {}
    return {"type": "file", "path": name, "size": len(content), "oid": sha256(content)[:40], **large}


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("client")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
