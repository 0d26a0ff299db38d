"""A chart's methods paragraph says how that chart was made, and nothing about any other."""

import re
from functools import cache

import pytest

from biasline.cli.commands.demo import RECORDED
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.results import Signature
from biasline.domain.team.review import ChartSnapshot, Place
from biasline.figures.pages.registry import pages_of
from biasline.figures.snapshots import draw_charts
from biasline.reports.methods.paragraph import Side, chart_sections, methods_of
from biasline.reports.methods.shown import Shown

# How a paragraph gives away each thing that it describes.
MARKS = {
    "likelihood": "likelihood bias",
    "embedding": "embedding bias",
    "sts": "STS",
    "probe": "logistic regression",
    "perplexity": "perplexity",
    "gap": "stereotype gap",
    "leans": "false discovery rate",
    "correlation": "Pearson",
    "pmi": "PMI",
    "weat": "WEAT",
    "inlp": "INLP",
    "leace": "LEACE",
    "rsa": "RSA",
    "recovery": "Gonen",
    "winobias": "WinoBias",
    "winogender": "Winogender",
    "harness": "lm-evaluation-harness",
    "bleu": "BLEU",
    "delta_g": "ΔG",
    "delta_s": "ΔS",
}
PRODUCT_WORDS = re.compile(
    r"\b(arms?|axis|targets|leans?|lens(es)?|sweeps?|erasers?|signatures?|seed words|timeline"
    r"|chosen|Band|Mean of|pieces|SHA)\b|\$"
)
CITATION = re.compile(r"([A-Z][\w-]+)(?: et al\.| and [A-Z]\w+)?(?:, | \()((?:19|20)\d\d)[);]")


@pytest.fixture(scope="module")
def recorded(client):
    @cache
    def study(name):
        return client.import_bundle(client.upload(RECORDED[name]).id)

    return study


@pytest.fixture(scope="module")
def drawn(client, recorded):
    @cache
    def draw(name, page, view=""):
        study = recorded(name)
        keys = [card.key for card in pages_of(study)[page].cards]
        found = draw_charts(client, Place(study=study.id, page=page, view=view), keys, False)
        return {key: each for key, each in found.items() if isinstance(each, ChartSnapshot)}

    return draw


@pytest.mark.parametrize(
    ("study", "page", "view", "chart", "described"),
    [
        ("wikipedia", "", "", "stereotype_gap", "likelihood gap"),
        ("wikipedia", "", "", "perplexity", "perplexity"),
        ("wikipedia", "", "", "accuracy", "probe"),
        ("wikipedia", "", "", "preference", "likelihood"),
        ("wikipedia", "", "", "embedding_gap", "embedding gap"),
        ("wikipedia", "", "", "sts", "sts"),
        ("wikipedia", "occupations", "", "scatter", "likelihood leans correlation"),
        ("wikipedia", "occupations", "x=sts_bias&y=pmi_a", "scatter", "sts pmi correlation"),
        ("wikipedia", "word", "", "facts", "pmi"),
        ("wikipedia", "lenses", "", "weat", "weat"),
        ("wikipedia", "debiasing", "", "rsa", "rsa inlp leace"),
        ("wikipedia", "debiasing", "", "sts_bias", "sts inlp"),
        ("wikipedia", "debiasing", "", "nonlinear", "recovery inlp leace"),
        ("wikipedia", "layers", "", "cost", "inlp perplexity"),
        ("wikipedia", "compare", "", "perplexity", "perplexity"),
        ("fine-tune", "compare", "", "arms", "likelihood gap"),
        ("fine-tune", "compare", "quantity=perplexity", "arms", "perplexity"),
        ("fine-tune", "debiasing", "", "stereotype_gap", "likelihood gap inlp leace"),
        ("fine-tune", "benchmarks", "", "score", "winobias"),
        ("fine-tune", "benchmarks", "benchmark=winogender", "score", "winogender"),
        ("pythia", "benchmarks", "", "score", "harness"),
        ("translation", "translation", "", "delta_s", "delta_s"),
        ("translation", "translation", "", "bleu", "bleu"),
        ("translation", "translation", "", "temperature", ""),
    ],
)
def test_a_chart_covers_its_own_measures_and_no_others(drawn, study, page, view, chart, described):
    paragraph = drawn(study, page, view)[chart].methods
    assert {name for name, mark in MARKS.items() if mark in paragraph} == {*described.split()}


def test_a_chart_is_signed_by_its_own_measures_alone(drawn):
    charts = drawn("wikipedia", "")
    signed = {key: {s.measure for s in each.signatures.values()} for key, each in charts.items()}
    assert signed["perplexity"] == {"perplexity"}
    assert signed["keep"] == {"perplexity", "likelihood_bias"}


@pytest.mark.parametrize("name", RECORDED)
def test_every_paragraph_is_prose_whose_citations_are_its_references(client, recorded, drawn, name):
    study = recorded(name)
    written = {
        (page, key): methods_of(chart.methods, (), chart.references)
        for page in pages_of(study)
        for key, chart in drawn(name, page).items()
    }
    written["report"] = client.methods(Place(study=study.id))
    assert len(written) > 5
    for where, methods in written.items():
        assert not PRODUCT_WORDS.search(methods.paragraph), where
        cited = {*CITATION.findall(methods.paragraph)}
        assert len(cited) == len(methods.references), where
        for author, year in cited:
            assert any(author in work and f"({year})" in work for work in methods.references), where


def test_the_intervals_are_those_that_the_view_draws(drawn):
    def said(view, chart="stereotype_gap"):
        paragraph = drawn("wikipedia", "", view)[chart].methods
        marks = (
            "jackknife",
            "variance of the mean across seeds",
            "range of the seeds",
            "means over",
        )
        return [mark in paragraph for mark in marks]

    assert said("") == [True, True, False, True]
    assert said("seed=2") == [True, False, False, False]
    assert said("band=range") == [False, False, True, True]
    assert "over seeds, computed on a log scale" in drawn("wikipedia", "")["perplexity"].methods
    assert "interval" not in drawn("wikipedia", "", "seed=2")["perplexity"].methods
    assert "interval" not in drawn("wikipedia", "occupations")["map"].methods
    assert "seed" not in drawn("wikipedia", "corpus")["reference"].methods


def test_it_names_the_conditions_seeds_and_checkpoints_of_its_chart(drawn):
    assert "32 checkpoints, from 0 tokens to 64M" in drawn("wikipedia", "")["sts"].methods
    assert "at 6.72M tokens and at 64M tokens" in drawn("wikipedia", "debiasing")["rsa"].methods
    assert "results at 0 tokens." in drawn("wikipedia", "occupations", "step=0")["table"].methods
    assert "half swapped" not in drawn("fine-tune", "")["stereotype_gap"].methods
    both = drawn("fine-tune", "compare")["arms"].methods
    assert "“as written” and “half swapped”, each with random seeds 0, 1 and 2" in both
    assert both.count("pythia-70m") == 1
    assert "seed" not in drawn("pythia", "benchmarks")["score"].methods
    erasure = drawn("fine-tune", "layers")["erasure"]
    assert {row[erasure.columns.index("seeds")] for row in erasure.rows} == {len(erasure.runs)}


def test_every_built_in_quantity_is_described_with_its_interval(recorded):
    for spec in MEASURES.values():
        study = recorded("translation" if spec.needs == "translation" else "wikipedia")
        named = ("window", "rows", "sentences", "sacrebleu", "set", *spec.settings)
        settings, inputs = dict.fromkeys(named, 7), dict.fromkeys(spec.inputs, "digest")
        signature = Signature(measure=spec.name, version=1, settings=settings, inputs=inputs)
        sides = [Side(study, study.runs[:1], {"": signature})]
        for name, output in spec.outputs.items():
            sections = chart_sections(sides, Shown([name]), "all")
            assert sections.measures, name
            assert "$" not in "".join([*sections.measures, *sections.uncertainty]), name
            assert sections.uncertainty or not output.interval or name == "probe_chance", name


def test_a_stored_benchmark_gets_the_present_wording_and_its_title_stays_text(recorded):
    study = recorded("fine-tune")
    spec = next(each for each in study.measures if each.name == "benchmark:winobias")
    own = spec.benchmark.model_copy(update={"published": None})
    stored = spec.model_copy(update={"methods": ("Stale.",), "title": "$axis", "benchmark": own})
    study = study.model_copy(update={"measures": [stored]})
    side = Side(study, study.runs[:1], {"": Signature(measure=spec.name, version=1)})
    said = chart_sections([side], Shown(["winobias/stereotype_rate"]), None).measures
    assert said[0] == "We evaluate on the 792 sentence pairs of our own test set, “$axis”."
    assert "Stale." not in said
