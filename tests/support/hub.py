"""A stand-in for the Hugging Face hub that serves folders as the branches of a model."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPOSITORY = "lab/tiny"


@contextmanager
def stand_in_hub(branches, refuse=lambda method, path: None, others=None):
    """Yields its address, and the list of the files that were downloaded.

    `refuse` may give a status and headers to answer a request with instead. `others` has the
    branches of more repositories.
    """
    repositories = {REPOSITORY: branches, **(others or {})}
    downloads = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            if refusal := refuse(self.command, path):
                return self.answer(b"{}", *refusal)
            match = re.fullmatch(
                r"(?:/api/models)?/([\w-]+/[\w-]+)/(refs|revision|resolve)/?([^/]*)/?(.*)", path
            )
            if not match or match[1] not in repositories:
                return self.answer(b"{}", 404, {"X-Error-Code": "RepoNotFound"})
            branches = repositories[match[1]]
            commits = {hashlib.sha1(name.encode()).hexdigest(): name for name in branches}
            if match[2] == "refs":
                refs = [
                    {"name": n, "ref": f"refs/heads/{n}", "targetCommit": c}
                    for c, n in commits.items()
                ]
                return self.answer(
                    json.dumps({"branches": refs, "tags": [], "converts": []}).encode()
                )
            branch = commits.get(match[3], match[3])
            if branch not in branches:
                return self.answer(b"{}", 404, {"X-Error-Code": "RevisionNotFound"})
            commit = hashlib.sha1(branch.encode()).hexdigest()
            if match[2] == "revision":
                files = [
                    {"rfilename": p.name, "size": p.stat().st_size}
                    for p in branches[branch].iterdir()
                ]
                return self.answer(
                    json.dumps({"id": match[1], "sha": commit, "siblings": files}).encode()
                )
            content = (branches[branch] / match[4]).read_bytes()
            downloads.extend([f"{branch}/{match[4]}"] * (self.command == "GET"))
            etag = hashlib.sha1(content).hexdigest()
            return self.answer(content, headers={"X-Repo-Commit": commit, "ETag": f'"{etag}"'})

        do_HEAD = do_GET

        def answer(self, body, status=200, headers=None):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", downloads
        finally:
            server.shutdown()
