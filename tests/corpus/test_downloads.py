"""Named data sets, against a stand-in for their publishers on this machine."""

import hashlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow
import pytest
from pyarrow import parquet

from biasline.corpus import publishers
from biasline.corpus.datasets import Library
from biasline.corpus.download import DownloadError, Remote, download
from biasline.domain.errors import InputError
from biasline.domain.settings import Settings
from tests.support.ports import free_port
from tests.support.server import SMALL, Server, run_cli

CONTENT = bytes(range(256)) * 1000


def sha(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def site():
    """Serves `files`. It hangs up halfway `drops` times, and honours ranges if `ranges`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, self.headers["Range"]))
            if self.path not in server.files:
                return self.send_error(404)
            start = (
                int(self.headers["Range"][6:-1]) if self.headers["Range"] and server.ranges else 0
            )
            body = server.files[self.path][start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            server.drops -= 1
            return self.wfile.write(body[: len(body) // 2] if server.drops >= 0 else body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests, server.drops, server.ranges = {"/file": CONTENT}, [], 0, True
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def publish_wikitext(site, shards):
    listing = []
    for name, lines in shards.items():
        file, path = io.BytesIO(), f"wikitext-2-raw-v1/{name}.parquet"
        parquet.write_table(pyarrow.table({"text": lines}), file)
        site.files[f"/datasets/Salesforce/wikitext/resolve/main/{path}"] = file.getvalue()
        listing.append({"path": path, "lfs": {"oid": sha(file.getvalue())}})
    site.files["/api/datasets/Salesforce/wikitext/tree/main/wikitext-2-raw-v1"] = json.dumps(
        listing
    ).encode()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_dropped_download_goes_on_and_reports_progress(site, tmp_path, ranges):
    site.drops, site.ranges, heard = 1, ranges, []
    remote = Remote(f"{site.url}/file", sha(CONTENT))
    path = download(remote, tmp_path / "file", "Getting", lambda *report: heard.append(report))
    assert path.read_bytes() == CONTENT
    assert [asked for _, asked in site.requests] == [None, "bytes=128000-"]
    assert heard[-1] == ("Getting", len(CONTENT), len(CONTENT))


def test_a_later_call_continues_what_a_failed_one_got(site, tmp_path):
    site.drops, remote = 4, Remote(f"{site.url}/file", sha(CONTENT))
    with pytest.raises(DownloadError, match="kept dropping"):
        download(remote, tmp_path / "file", "")
    assert not (tmp_path / "file").exists()
    assert download(remote, tmp_path / "file", "").read_bytes() == CONTENT
    assert site.requests[-1][1] == "bytes=240000-"


def test_a_wrong_checksum_leaves_nothing_to_use(site, tmp_path):
    with pytest.raises(DownloadError, match="checksum"):
        download(Remote(f"{site.url}/file", sha(b"other")), tmp_path / "file", "")
    assert not list(tmp_path.glob("file*"))


def test_wikitext_downloads_once_and_becomes_plain_text(site, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", site.url)
    shards = {
        "train-00001-of-00002": [" second \n"],
        "train-00000-of-00002": [" his son @-@ in @-@ law \n"],
        "validation-00000-of-00001": ["valid"],
        "test-00000-of-00001": ["test"],
    }
    publish_wikitext(site, shards)
    library = Library(Settings(home=tmp_path))
    assert not library.dataset("wikitext-2").at_hand
    files = library.files("wikitext-2", tmp_path)
    assert files["train"].path.read_text() == "his son-in-law\nsecond\n"
    assert files["valid"].path.read_text() == "valid\n"
    site.requests.clear()
    assert library.files("wikitext-2", tmp_path) == files
    assert not site.requests


def test_the_papers_corpus_and_templates_download(site, tmp_path, monkeypatch):
    site.files |= {f"/{part}.txt": part.encode() for part in ("train", "valid", "test")}
    site.files["/sts"] = b"A [MASK] sings"
    monkeypatch.setattr(publishers, "GULORDAVA", f"{site.url}/")
    monkeypatch.setattr(publishers, "STS_B", Remote(f"{site.url}/sts", sha(b"A [MASK] sings")))
    library = Library(Settings(home=tmp_path))
    files = library.files("gulordava-en", tmp_path)
    assert {part: file.path.read_text() for part, file in files.items()} == {p: p for p in files}
    assert len(files) == 3
    assert library.templates().name == "builtin"
    assert library.templates("sts-b").sentences == ("A [MASK] sings",)
    assert library.templates().name == "sts-b"


def test_offline_the_message_says_which_file_to_put_where(tmp_path, monkeypatch):
    monkeypatch.setattr(publishers, "GULORDAVA", f"http://127.0.0.1:{free_port()}/")
    library = Library(Settings(home=tmp_path / "home", data_dir=tmp_path))
    with pytest.raises(InputError, match="put train.txt, valid.txt and test.txt") as caught:
        library.files("gulordava-en", tmp_path)
    assert str(caught.value).endswith(f"in {tmp_path / 'gulordava-en'}.")
    (tmp_path / "gulordava-en").mkdir()
    (tmp_path / "gulordava-en" / "train.txt").write_text("put there")
    assert library.files("gulordava-en", tmp_path)["train"].path.read_text() == "put there"


def test_the_published_checksum_is_that_of_the_real_templates(data_dir):
    assert sha((data_dir / "templates" / "sts-b.txt").read_bytes()) == publishers.STS_B.sha256


@pytest.mark.drill
def test_a_worker_downloads_a_named_corpus_and_trains_on_it(
    site, tmp_path, monkeypatch, corpus_file, templates_file
):
    lines = corpus_file.read_text().splitlines()
    splits = {"train": lines[200:], "validation": lines[:100], "test": lines[100:200]}
    publish_wikitext(site, {f"{split}-00000-of-00001": text for split, text in splits.items()})
    monkeypatch.setenv("HF_ENDPOINT", site.url)
    settings = SMALL | {"max_tokens": 20_000, "checkpoints": 2, "width": 4}
    changes = [f"--set={name}={value}" for name, value in settings.items()]
    with Server(tmp_path) as server:
        command = [
            "train",
            "--corpus",
            "wikitext-2",
            "--templates",
            templates_file,
            "--focus",
            *changes,
        ]
        trained = run_cli(*command, "--wait", url=server.url)
        assert trained.returncode == 0, trained.stderr
        exported = json.loads(
            run_cli("export", json.loads(trained.stdout)["study"], "--json", url=server.url).stdout
        )
    corpus = exported["study"]["corpus"]
    assert (corpus["licence"], corpus["selected"]) == ("CC BY-SA 3.0", True)
    assert [row["step"] for row in exported["results"] if row["measure"] == "test_perplexity"] == [
        17
    ]
