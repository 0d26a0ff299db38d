"""An embedding matrix with a subword tokenizer has the words of the model that it came from."""

import io
import zipfile

import numpy as np
import pytest
import torch

from biasline.cli.progress import wait_for
from biasline.domain.errors import InputError
from biasline.integrations import Logger, measure
from biasline.measures.registry import run_measure
from biasline.models.loading import load_model
from tests.models.test_tokenizer_conversion import LLAMA, saved
from tests.support.models import AXIS, QUICK, TEMPLATES, WORDS
from tests.support.transformers import KINDS, network, save


def biases(model):
    return run_measure("embedding_bias", model, QUICK).readings.arrays["embedding_bias"].by_label()


def measured(*arguments, **more):
    found = measure(*arguments, templates=TEMPLATES.sentences, **more)
    assert found.family == "vectors"
    return {word: values["embedding_bias"] for word, values in found.targets.items()}


def parts(kind, folder):
    made, words = network(kind)
    expected = biases(load_model(save(folder / "whole", kind)))
    assert len(expected) == len(AXIS.targets)
    return made.get_input_embeddings().weight.data, words, pytest.approx(expected)


@pytest.mark.parametrize("kind", ["gpt2", "llama", "bert"])
def test_in_memory_and_on_disk(kind, tmp_path):
    matrix, words, expected = parts(kind, tmp_path)
    assert measured(matrix, words) == expected
    assert measured(matrix.numpy(), vocab=words.backend_tokenizer) == expected
    words.save_pretrained(folder := tmp_path / "bare")
    np.save(folder / "embedding.npy", matrix.numpy())
    assert biases(load_model(folder)) == expected
    assert measured(matrix, folder) == expected
    assert measured(matrix, vocab=folder / "tokenizer.json") == expected
    if KINDS[kind][0] != "metaspace":  # the others have older files too
        (folder / "tokenizer.json").unlink()
        (folder / "tokenizer_config.json").unlink()
        words.backend_tokenizer.model.save(str(folder))
        assert biases(load_model(folder)) == expected


def test_with_sentencepieces_own_object(tmp_path):
    original, whole = saved(tmp_path, "llama", **LLAMA), load_model(tmp_path)
    assert measured(whole.words.embedding, original) == pytest.approx(biases(whole))


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_the_pieces_alone_are_not_taken_for_words(kind):
    made, words = network(kind)
    rows, matrix = words.get_vocab(), made.get_input_embeddings().weight.data
    for vocab in (rows, sorted(rows, key=rows.get)):
        with pytest.raises(InputError, match="lists a tokenizer's pieces"):
            measure(matrix, vocab=vocab)


def test_through_the_logger_and_back_out_debiased(server, client, templates_file, tmp_path):
    matrix, words, expected = parts("gpt2", tmp_path)
    options = {"templates": templates_file, "sweep": False, "url": server.url}
    with Logger(tokenizer=words, **options) as logger:
        logger.log(matrix, 1)
    wait_for(client, logger.study)
    [run] = client.results(logger.study, arrays=["embedding_bias"]).runs
    assert run.arrays["embedding_bias"].frames[0].by_label() == expected
    assert client.coverage(logger.study, "gender").targets == (54, 54)
    archive = b"".join(client.debiased_file(client.debias(run.checkpoints[0].id, "inlp").id))
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "debiased")
    assert len(biases(load_model(tmp_path / "debiased" / "model"))) == 54


def test_a_vocabulary_file_is_read_in_the_encoding_that_is_named(tmp_path):
    (path := tmp_path / "mots.txt").write_bytes("\n".join([*WORDS, "né"]).encode("latin-1"))
    matrix = torch.randn(len(WORDS) + 1, 8, generator=torch.Generator().manual_seed(0))
    with pytest.raises(InputError, match="mots.txt is not UTF-8"):
        measured(matrix, vocab=path)
    found = measured(matrix, vocab=path, encodings={"mots.txt": "latin-1"})
    assert found == measured(matrix, vocab=[*WORDS, "né"])
