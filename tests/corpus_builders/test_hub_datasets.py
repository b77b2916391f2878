import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest

from causalbert.core.artifacts import Artifact

COMMIT = "a" * 40
PAGES = [[f"Page {number} starts here.", f"Page {number} ends here."] for number in range(4)]
FILES = {
    f"train-{part}.jsonl": "".join(json.dumps({"body": " ".join(page)}) + "\n" for page in pages).encode()
    for part, pages in enumerate([PAGES[:2], PAGES[2:]])
}
LISTING = [
    {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
    for name, data in FILES.items()
]


class Hub(BaseHTTPRequestHandler):
    """The few calls that streaming a data set makes, for the one data set `someone/pages`."""

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api = path.removeprefix("/api/datasets/someone/pages")
        body = FILES.get(path.removeprefix(f"/datasets/someone/pages/resolve/{COMMIT}/"))
        if api == "" or api.startswith("/revision/"):
            body = json.dumps({"id": "someone/pages", "sha": COMMIT, "siblings": [{"rfilename": n} for n in FILES]})
        elif api in (f"/tree/{COMMIT}", f"/paths-info/{COMMIT}"):
            body = json.dumps(LISTING)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("X-Repo-Commit", COMMIT)
        if not body:
            self.send_header("X-Error-Code", "EntryNotFound" if "someone/pages" in path else "RepoNotFound")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body or b"")

    do_HEAD = do_POST = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture
def build_from_hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "NO_PROXY": "127.0.0.1",
        }
        code = "import sys; from causalbert.launch.cli import main; main(); assert 'torch' not in sys.modules"
        command = [sys.executable, "-c", code, "corpus", "build", "web"]
        yield lambda *options: subprocess.run(
            [*command, *options], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
        server.shutdown()


def test_a_data_set_is_streamed_shard_by_shard(build_from_hub, tmp_path, rows_of):
    result = build_from_hub("--source", "someone/pages", "--text-field", "body", "--workers", "2")
    assert result.returncode == 0, result.stderr
    rows = rows_of(Artifact.read(tmp_path / "workspace/corpora/web"))
    assert [row["sentences"] for row in rows] == PAGES
    assert rows[-1]["id"] == "someone/pages/train/1:2"


def test_an_unknown_id_is_a_clear_error(build_from_hub):
    result = build_from_hub("--source", "someone/nothing")
    assert result.returncode == 2
    assert "no such file, and the hub gave no such data set" in result.stderr
