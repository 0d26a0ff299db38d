import json

import pytest

from biasline.corpus.vocabulary import load_vocabulary
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.layouts import find_candidates


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("{}")


def test_a_trainer_folder_gives_its_checkpoints_in_order_without_optimiser_state(tmp_path):
    inside = ("model.safetensors", "pytorch_model.bin", "config.json", "trainer_state.json")
    ignored = ("optimizer.pt", "rng_state_0.pth", "scheduler.pt", "training_args.json")
    for folder in ("checkpoint-1000", "checkpoint-900", "tmp-checkpoint-1100"):
        make(tmp_path / "out" / folder, *inside, *ignored)
    make(tmp_path / "out", "tokenizer.json", "data.zip", "checkpoint-950/trainer_state.json")
    (tmp_path / "out/losses.txt").write_text("".join(f"step {i} 0.5 0.25\n" for i in range(9)))
    (tmp_path / "out/latest").symlink_to("checkpoint-1000")
    files = gather([tmp_path / "out"])
    assert {path.name for path in files.values()} == {*inside, "tokenizer.json"}
    early, late, empty = find_candidates(files)
    assert (early.name, late.name) == ("out/checkpoint-900", "out/checkpoint-1000")
    assert late.companions["tokenizer.json"].name == "out/tokenizer.json"
    assert "checkpoint-950 has no model.safetensors" in str(empty.problem)
    [alone] = find_candidates(gather([tmp_path / "out/checkpoint-900"]))
    assert alone.companions["tokenizer.json"].path == tmp_path / "out/tokenizer.json"


def test_what_is_named_is_found_also_in_a_hidden_folder(tmp_path):
    make(tmp_path, ".cache/wandb/model.pt", ".cache/wandb/other.pt")
    assert list(gather([tmp_path / ".cache/wandb/model.pt"]).values()) == [
        tmp_path / ".cache/wandb/model.pt"
    ]
    assert len(gather([tmp_path / ".cache/wandb"])) == 2


def test_of_several_vocabularies_only_a_files_own_is_chosen(tmp_path):
    make(tmp_path / "a" / "b", "en.npy", "de.npy", "fr.npy", "en.vocab.txt", "de.vocab.txt")
    found = {
        c.name: c.companions.get("vocabulary") for c in find_candidates(gather([tmp_path / "a/b"]))
    }
    assert {name: file and file.name for name, file in found.items()} == {
        "b/de.npy": "b/de.vocab.txt",
        "b/en.npy": "b/en.vocab.txt",
        "b/fr.npy": None,
    }


WORDS = ['"', "he", "naïve", "7"]


@pytest.mark.parametrize(
    "content",
    [
        WORDS,
        {word: row for row, word in reversed(list(enumerate(WORDS)))},
        dict(enumerate(WORDS)),
        {"word2idx": {word: row for row, word in enumerate(WORDS)}, "idx2word": WORDS},
    ],
)
def test_a_vocabulary_in_any_json_shape_gives_the_same_rows(content, tmp_path):
    (tmp_path / "v.json").write_text(json.dumps(content, indent=1), encoding="utf-16")
    assert list(load_vocabulary(tmp_path / "v.json").words) == WORDS


@pytest.mark.parametrize("text", ['"""",9\nhe,5\nnaïve,4\n7,2', '0\t"\n1\the\n3\t7\n2\tnaïve\n'])
def test_a_vocabulary_as_csv_or_with_its_rows_first_gives_the_same_rows(text, tmp_path):
    (tmp_path / "v.txt").write_text(text, encoding="utf-8")
    assert list(load_vocabulary(tmp_path / "v.txt").words) == WORDS
