"""Corpora, parallel text and translations as people save them, through a real server."""

import json

from biasline.corpus.parallel.corpora import generated_text
from tests.support.challenges import small_set, spanish, write_set
from tests.support.server import BRIEF, refusal, run_cli, train_small
from tests.support.translation import write_lines


def test_json_lines_are_counted_and_trained_on_as_their_text(
    client, corpus_file, templates_file, tmp_path
):
    lines = corpus_file.read_text(encoding="utf-8").splitlines()
    records = write_lines(tmp_path / "a.jsonl", (json.dumps({"id": 1, "text": t}) for t in lines))
    counted = [run_cli("corpus", "stats", path, "--json").stdout for path in (corpus_file, records)]
    assert json.loads(counted[0]) == json.loads(counted[1])
    studies = [
        train_small(client, path, templates_file, True, BRIEF) for path in (corpus_file, records)
    ]
    plain, other = (client.study(study.id).runs[0] for study in studies)
    assert plain.timetable == other.timetable is not None


def test_a_study_takes_named_columns_and_encodings_and_refuses_disorder(server, client, tmp_path):
    pairs = generated_text(50, skew=0).rows["es"]
    table, out = tmp_path / "test.tsv", tmp_path / "out.txt"
    table.write_text("".join(f"{es}\t{en}\t{es}\n" for en, es in pairs), encoding="cp1252")
    folder = write_set(tmp_path / "mine", small_set())

    def add(lines, *flags):
        out.write_text("\n".join(lines), encoding="cp1252")
        files = out, "--lang", "es", "--challenge", folder, "--test", table
        return run_cli("translation", "add", *files, *flags, url=server.url)

    lines, named = spanish(small_set()), ("--encoding", "cp1252")
    assert "--encoding" in refusal(add(lines))
    assert "does not follow the set" in refusal(add([*lines[1:], lines[0]], *named))
    assert "which of the 3 columns" in refusal(add(lines, *named))
    added = json.loads(add(lines, *named, "--columns", "-,en,es", "--wait").stdout)
    assert client.study(added["study"]).translation.pairs["es"].test == 50
