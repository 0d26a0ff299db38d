import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from biasline.corpus.parallel import challenge_sets
from biasline.corpus.parallel.challenge_sets import (
    ChallengeLibrary,
    read_challenge_files,
    read_challenge_set,
)
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError, NotFoundError
from biasline.domain.settings import Settings
from tests.support.challenges import row, set_of, small_set, write_set

LINE = "female\t1\tThe cook said that she slept.\tcook\n"


def test_a_set_is_read_back_with_its_stereotypes(tmp_path):
    assert read_challenge_set(write_set(tmp_path / "mine", small_set())) == small_set()


def test_uploads_saved_on_windows_give_the_same_set(tmp_path):
    files = {}
    for number, path in enumerate(write_set(tmp_path / "set", small_set()).iterdir()):
        text = path.read_text().replace("\n", "\r\n") + "\r\n"
        (tmp_path / str(number)).write_bytes(text.encode("utf-16"))
        files[path.name] = TextFile(tmp_path / str(number), path.name)
    assert read_challenge_files(files, "mine") == small_set()


@pytest.mark.parametrize(
    "text",
    [
        "Gender\tIndex\tSentence\tEntity\n" + LINE,
        "Mine\n\nid;entity;sentence;index;gender\n7;cook;The cook said that she slept.;1;female\n",
        '"female"\t1.0\t"The cook said that she slept."\t"cook"\t\n' * 3,
    ],
)
def test_a_spreadsheets_export_gives_the_same_rows(tmp_path, text):
    (tmp_path / "en.txt").write_text(text)
    assert set(read_challenge_set(tmp_path).rows) == {row("The cook said that she slept.", "cook")}


def test_a_named_encoding_is_used(tmp_path):
    (tmp_path / "en.txt").write_text(LINE.replace("slept", "sautéed"), encoding="cp1252")
    assert "sautéed" in read_challenge_set(tmp_path, {"en.txt": "cp1252"}).rows[0].sentence


def test_a_repeated_row_is_counted_as_often_as_each_part_lists_it(tmp_path):
    parts = ["anti", "pro", "pro", None]
    rows = [row("The cook said that she slept.", "cook", stereotype=part) for part in parts]
    read = read_challenge_set(write_set(tmp_path, set_of(*rows)))
    assert [one.stereotype for one in read.rows] == parts


def test_a_folder_cannot_take_a_named_sets_name(tmp_path):
    assert read_challenge_set(write_set(tmp_path / "winomt", small_set())).name == "winomt (custom)"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("en.txt", "\n", "en.txt is empty"),
        ("en.txt", LINE + "The cook slept.\n", "Line 2 of en.txt is not a row"),
        ("en.txt", LINE.replace("female", "woman"), "has the gender 'woman'"),
        ("en.txt", LINE.replace("1", "6"), "word index '6' in a sentence of 6 words"),
        ("en.txt", LINE.replace("1", "2"), "has 'said' at word 2, not the entity 'cook'"),
        ("en_pro.txt", LINE.replace("she", "he"), "Line 1 of en_pro.txt has no row of its own"),
        ("en_pro.txt", LINE * 2, "Line 2 of en_pro.txt has no row of its own"),
    ],
)
def test_a_faulty_set_is_refused_by_its_line(tmp_path, name, text, cause):
    (tmp_path / "en.txt").write_text(LINE)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_challenge_set(tmp_path)


@pytest.mark.parametrize("text", [LINE * 20_001, "x" * 5000], ids=["rows", "line"])
def test_a_set_past_the_limit_is_refused(tmp_path, text):
    (tmp_path / "en.txt").write_text(text)
    with pytest.raises(LimitError, match="20,000 lines of 1,000 characters"):
        read_challenge_set(tmp_path)


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A folder that a local server offers in the place of WinoMT's repository."""
    folder = write_set(tmp_path / "published", small_set())
    for path in folder.iterdir():
        checksum = hashlib.sha256(path.read_bytes()).hexdigest()
        monkeypatch.setitem(challenge_sets.WINOMT_FILES, path.name, checksum)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(challenge_sets, "WINOMT_URL", f"http://127.0.0.1:{server.server_port}/")
        yield folder
        server.shutdown()


def test_winomt_is_downloaded_once_with_its_licence_shown(tmp_path, published):
    library, labels = ChallengeLibrary(Settings(home=tmp_path / "home")), set()
    assert (library.at_hand("winomt"), library.get().name) == (False, "generated")
    assert library.get("winomt", lambda label, *_: labels.add(label)).rows == small_set().rows
    assert labels == {"Downloading winomt (MIT; Stanovsky et al. 2019)"}
    (published / "en.txt").unlink()
    assert (library.at_hand("winomt"), library.get().rows) == (True, small_set().rows)


def test_a_failed_download_says_where_to_put_the_files(tmp_path, published):
    (published / "en_pro.txt").write_text(LINE)
    library = ChallengeLibrary(Settings(home=tmp_path / "home", data_dir=tmp_path / "data"))
    with pytest.raises(InputError, match="checksum.*generated, which works offline") as raised:
        library.get("winomt")
    assert str(tmp_path / "data" / "winomt") in str(raised.value)
    assert not library.at_hand("winomt")


def test_the_data_folder_comes_first(tmp_path, published):
    own = set_of(*small_set().rows[:4])
    write_set(tmp_path / "data" / "winomt", own)
    library = ChallengeLibrary(Settings(home=tmp_path / "home", data_dir=tmp_path / "data"))
    assert library.get("winomt").rows == own.rows
    with pytest.raises(NotFoundError, match="did you mean 'winomt'"):
        library.get("winmt")
