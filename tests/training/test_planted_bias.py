"""From generated text through training to the measures: only a planted bias is found."""

from statistics import fmean

from biasline.corpus.counting import protected_words
from biasline.corpus.datasets import Library
from biasline.corpus.encoding import encode_corpus
from biasline.domain.axes.axis import gender_axis
from biasline.domain.axes.templates import builtin_templates
from biasline.domain.presets import settings_for
from biasline.domain.settings import Settings
from biasline.measures.registry import run_measure
from biasline.training.trainer import Trainer


def first_and_last(name, folder, seeds, tokens):
    settings = settings_for("tiny", {"max_tokens": tokens, "checkpoints": 2})
    files = Library(Settings(home=folder)).files(name, folder)
    corpus = encode_corpus(
        files, settings, protected_words(gender_axis(), builtin_templates()), folder
    )
    return [[s.model() for s in Trainer(corpus, settings, seed).run()] for seed in seeds]


def scalar(model, measure, name):
    return run_measure(measure, model).readings.scalars[name].value


def test_the_probe_rises_from_chance_and_the_planted_shares_are_found(tmp_path):
    [(first, last)] = first_and_last("generated", tmp_path, [0], 1_500_000)
    assert scalar(first, "probe", "probe_above_chance") == 0
    assert scalar(last, "probe", "probe_accuracy") > 0.9
    assert scalar(last, "embedding_bias", "reference_correlation") > 0.9
    assert scalar(last, "sts_bias", "sts_unknown_share") == 0


def test_with_nothing_planted_gender_is_learned_but_no_bias(tmp_path):
    models = [last for _, last in first_and_last("generated-unbiased", tmp_path, range(5), 900_000)]
    assert fmean(scalar(model, "probe", "probe_accuracy") for model in models) > 0.8
    assert abs(fmean(scalar(m, "embedding_bias", "reference_correlation") for m in models)) < 0.2
