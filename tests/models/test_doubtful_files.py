"""Files that can be read in more than one way, and formats that are named but not read."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.distributed.checkpoint as distributed
from safetensors.torch import save_file

from biasline.domain.errors import EncodingError, InputError
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.layouts import find_candidates
from biasline.models.loading import load_model
from tests.support import transformers
from tests.support.containers import (
    apart,
    sharded,
    vectors_binary,
    vectors_text,
    whole_module,
    write_vocabulary,
)
from tests.support.models import TEXT, WORDS, model, tensors


def embedding(path, **options):
    return load_model(path, on_warning=str, **options).embedding


def has_weights(path, seed, **options):
    return torch.equal(embedding(path, **options), tensors(seed)["encoder.weight"])


def test_of_a_single_file_and_shards_that_differ_the_user_chooses(tmp_path):
    sharded(tensors(1), folder := tmp_path / "m")
    save_file(apart(tensors(2)), folder / "model.safetensors")
    write_vocabulary(folder)
    with pytest.raises(InputError, match="different sets of weights.*--weights") as refused:
        load_model(folder)
    chosen = [answer.weights for answer in refused.value.answers.values()]
    assert chosen == ["model.safetensors", "model.safetensors.index.json"]
    for name, seed in zip(chosen, (2, 1), strict=True):
        assert has_weights(folder, seed, weights=name)
        assert has_weights(folder / name, seed)


def test_weights_in_two_formats_are_read_only_if_they_are_the_same(tmp_path):
    write_vocabulary(tmp_path)
    save_file(apart(tensors()), tmp_path / "model.safetensors")
    torch.save({key: t.half() for key, t in tensors().items()}, tmp_path / "pytorch_model.bin")
    assert has_weights(tmp_path, 0)
    torch.save(
        tensors() | {"decoder.bias": torch.zeros(len(WORDS))}, tmp_path / "pytorch_model.bin"
    )
    with pytest.raises(InputError, match="model.safetensors and pytorch_model.bin"):
        load_model(tmp_path)
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert not load_model(tmp_path).decoder_bias.any()


@pytest.mark.parametrize("end", [b"", b"\n"])
@pytest.mark.parametrize("seed", range(5))
def test_binary_vectors_may_hold_tokens_with_spaces(end, seed, tmp_path):
    tails = [f"w{n} {'lawyer012345'[:n]}" for n in range(13)]
    words = [*tails, ". . .", " ", "São Paulo", "\ufeffThe", *WORDS, "the last one"]
    torch.manual_seed(seed)
    matrix = torch.randn(len(words), 16) * 10.0 ** (seed - 3)
    matrix = matrix.half().float() if seed == 4 else matrix
    matrix[-2, 0] = float(np.frombuffer(b"a b?", "<f4")[0])  # a number that begins like text
    (tmp_path / "v.bin").write_bytes(vectors_binary(words, matrix, end))
    loaded = load_model(tmp_path / "v.bin")
    assert loaded.tokenizer.words == tuple(words)
    assert torch.equal(loaded.embedding, matrix)


def vectors_of(tokens, binary):
    """With these bytes for its first tokens."""
    words = [*(f"<{n}>" for n in range(len(tokens))), *WORDS]
    matrix = torch.full((len(words), 8), 0.5)
    content = vectors_binary(words, matrix) if binary else vectors_text(words, matrix).encode()
    for n, token in enumerate(tokens):
        content = content.replace(b"<%d>" % n, token)
    return content


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("words", [("niño",), ("città", "papà")])
def test_vectors_in_another_encoding_wait_until_it_is_named(words, binary, tmp_path):
    (path := tmp_path / "v.vec").write_bytes(
        vectors_of([w.encode("latin-1") for w in words], binary)
    )
    with pytest.raises(EncodingError, match="--encoding v.vec=NAME"):
        load_model(path)
    assert load_model(path, encodings={"v.vec": "latin-1"}).tokenizer.words[: len(words)] == words


@pytest.mark.parametrize("binary", [False, True])
def test_a_token_that_was_cut_inside_a_character_still_loads(binary, tmp_path):
    tokens = ["café".encode()[:-1], ("語" * 33).encode()[:-1], "a\ufffdb".encode()]
    (tmp_path / "v.vec").write_bytes(vectors_of(tokens, binary))
    with pytest.warns(UserWarning, match="in the middle of a character"):
        words = load_model(tmp_path / "v.vec").tokenizer.words
    assert words == ("caf\ufffd", "語" * 32 + "\ufffd", "a\ufffdb", *WORDS)


def with_rows(folder, before, after=0):
    matrix = torch.cat([torch.ones(before, 24), tensors()["encoder.weight"], torch.ones(after, 24)])
    np.save(folder / "v.npy", matrix.numpy())
    return folder / "v.npy"


def test_where_extra_rows_lie_is_asked_also_if_they_round_the_size(tmp_path):
    (tmp_path / "dict.txt").write_text("".join(f"{word} 5\n" for word in WORDS))
    with pytest.raises(
        InputError, match=r"before the first word.*\(--first-row 4\), after the last"
    ):
        load_model(with_rows(tmp_path, 4))
    path = with_rows(tmp_path, 4, -(len(WORDS) + 4) % 64)
    with pytest.raises(InputError, match="say where the extra rows lie"):
        load_model(path)
    assert has_weights(path, 0, first_row=4)


def test_ids_place_the_words_only_where_that_is_plain(tmp_path):
    def number(first):
        pairs = sorted((word, row) for row, word in enumerate(WORDS, start=first))
        (tmp_path / "vocab.txt").write_text("".join(f"{word}\t{row}\n" for word, row in pairs))

    number(3)
    assert has_weights(with_rows(tmp_path, 3), 0)
    number(1)
    assert has_weights(with_rows(tmp_path, 0), 0)
    with pytest.raises(InputError, match="--first-row 1"):
        load_model(with_rows(tmp_path, 1), padded=True)


def test_a_recurrent_model_keeps_its_leading_rows_in_the_softmax(tmp_path):
    words = ["<s>", "<pad>", *WORDS]
    torch.save(weights := tensors(words=words), tmp_path / "m.pt")
    loaded = load_model(tmp_path / "m.pt", write_vocabulary(tmp_path), first_row=2, on_warning=str)
    assert loaded.likelihood(TEXT) == model(weights, words).likelihood(TEXT)


def test_a_bare_matrix_takes_a_subword_tokenizer_and_a_recurrent_model_does_not(tmp_path):
    (pieces := transformers.tokenizer("bytes")).save_pretrained(tmp_path)
    np.save(tmp_path / "v.npy", np.ones((len(pieces), 8), np.float32))
    key = load_model(tmp_path / "v.npy").word_key("veterinarian")
    assert list(key) == pieces(" veterinarian")["input_ids"]
    torch.save(tensors(words=range(len(pieces))), tmp_path / "m.pt")
    with pytest.raises(InputError, match="recurrent model with a subword tokenizer"):
        load_model(tmp_path / "m.pt")


def test_pieces_are_never_looked_up_as_words(tmp_path):
    pieces = transformers.tokenizer("metaspace")
    listed = pieces.convert_ids_to_tokens(range(len(pieces)))
    matrix = torch.ones(len(listed), 8)
    np.save(tmp_path / "v.npy", matrix.numpy())
    (tmp_path / "v.vec").write_text(vectors_text(listed, matrix), encoding="utf-8")
    write_vocabulary(tmp_path, listed)
    pieces.save_pretrained(tmp_path / "own")
    for name in ("v.npy", "v.vec"):
        with pytest.raises(InputError, match="a tokenizer's pieces"):
            load_model(tmp_path / name)
        key = load_model(tmp_path / name, tokenizer=tmp_path / "own").word_key("veterinarian")
        assert list(key) == pieces("veterinarian")["input_ids"]


def test_a_whole_module_with_an_activation_of_its_own_is_not_run_without_it(tmp_path):
    def with_relu(module):
        module.relu = torch.nn.ReLU()
        return module

    whole_module(tensors(), tmp_path / "m.pt", wrap=with_relu)
    with pytest.raises(InputError, match="recurrent model with a ReLU layer"):
        load_model(tmp_path / "m.pt", write_vocabulary(tmp_path))


def test_an_awd_lstm_is_named_and_its_embedding_can_be_measured(tmp_path):
    matrix = tensors()["encoder.weight"]
    state = {"0.encoder.weight": matrix, "0.rnns.0.weight_hh_l0_raw": torch.ones(96, 24)}
    torch.save({"model": state}, tmp_path / "awd.pth")
    write_vocabulary(tmp_path)
    with pytest.raises(InputError, match=r"AWD-LSTM.*state_dict\['0.encoder.weight'\]"):
        load_model(tmp_path / "awd.pth")
    torch.save({"vectors": state["0.encoder.weight"]}, tmp_path / "vectors.pt")
    assert has_weights(tmp_path / "vectors.pt", 0)


def test_zero_3_shards_are_named_once_and_passed_over_beside_the_joined_model(tmp_path):
    (shards := tmp_path / "checkpoint-50/global_step50").mkdir(parents=True)
    empty = {key: torch.empty(0) for key in tensors()}
    for rank in (0, 1):
        torch.save({"module": empty}, shards / f"zero_pp_rank_{rank}_mp_rank_00_model_states.pt")
    [candidate] = find_candidates(gather([shards.parent]))
    assert (candidate.name, "zero_to_fp32.py" in str(candidate.problem)) == ("checkpoint-50", True)
    write_vocabulary(shards.parent)
    for name, save in (("pytorch_model.bin", torch.save), ("model.safetensors", save_file)):
        save(empty, shards.parent / name)
        with pytest.raises(InputError, match="ZeRO-3"):
            load_model(shards.parent / name)
    (shards.parent / "pytorch_model.bin").unlink()
    save_file(apart(tensors()), shards.parent / "model.safetensors")
    assert len(find_candidates(gather([shards.parent]))) == 1


@pytest.mark.filterwarnings("ignore")
def test_a_distributed_checkpoint_is_named_with_a_command_that_joins_it(tmp_path):
    state = {"app": {"model": apart(tensors()), "optim": {"lr": 0.1}}}
    distributed.save(state, checkpoint_id=tmp_path / "step10", no_dist=True)
    with pytest.raises(InputError, match=r"\.distcp") as refused:
        load_model(tmp_path / "step10")
    command = str(refused.value).split("`")[1].replace("FOLDER", "step10").split()
    subprocess.run([sys.executable, *command[1:]], cwd=tmp_path, check=True, capture_output=True)
    write_vocabulary(tmp_path)
    assert has_weights(tmp_path / "model.pt", 0)


@pytest.mark.parametrize(
    ("name", "start", "message"),
    [
        ("w.model", pickle.PROTO + b"\x02cgensim.models.word2vec\nWord2Vec\n", "gensim's own"),
        ("w.bin", (793712314).to_bytes(4, "little"), "fastText's own"),
    ],
)
def test_gensims_and_fasttexts_own_files_are_named(name, start, message, tmp_path):
    (tmp_path / name).write_bytes(start + bytes(100))
    if "gensim" in message:
        np.save(tmp_path / "w.model.wv.vectors.npy", np.ones((9, 4)))
    with pytest.raises(InputError, match=f"{message}.*save_word2vec_format"):
        load_model(tmp_path)
    (tmp_path / "w.vec").write_text(vectors_text(WORDS, torch.ones(len(WORDS), 4)))
    assert load_model(tmp_path).tokenizer.words == tuple(WORDS)
