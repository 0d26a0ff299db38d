"""The studies and the checkpoint that ship with the package."""

import math
import re
from functools import cache
from pathlib import Path

import pytest

from biasline.analysis.bands import band
from biasline.analysis.translation import latest
from biasline.cli.commands.demo import RECORDED
from biasline.domain.formatting import with_interval
from biasline.domain.measures.catalogue import LANGUAGE_MODEL_MEASURES, MEASURES
from biasline.domain.studies.bundles import read_bundle
from biasline.measures.registry import run_measure
from biasline.models.checkpoints.trained import read_checkpoint
from biasline.translation.winomt import VERSION, lexicon_digest
from tools.recording import RECORDINGS, paper_claims
from tools.recording.passages import Swapper

REPLICATION = (Path(__file__).parents[2] / "docs/replication.md").read_text(encoding="utf-8")


@cache
def recorded(name):
    return read_bundle(RECORDED[name])


@pytest.fixture
def bundle():
    return recorded("wikipedia")


def opened(client, name):
    return client.import_bundle(client.upload(RECORDED[name]).id)


def test_all_that_ships_is_under_ten_megabytes():
    assert sum(file.stat().st_size for file in RECORDED["pythia"].parent.iterdir()) < 10**7


@pytest.mark.parametrize("name", RECORDED)
def test_a_study_is_whole_and_as_its_recipe_tells_it_and_quotes_nobody(name):
    study, recipe = recorded(name), RECORDINGS[name]
    assert (study.name, study.notes) == (recipe.title, recipe.notes)
    assert study.provenance["command"].startswith("biasline ")
    assert all(run.status == "finished" and run.name.startswith(study.name) for run in study.runs)
    assert not study.benchmarks
    assert not study.sentences or study.templates.name == "builtin"


@pytest.mark.parametrize(("name", "family"), [("wikipedia", "recurrent"), ("fine-tune", "causal")])
def test_its_measures_are_of_todays_versions(name, family):
    """If this fails, a measure's numbers have changed: run `make record`."""
    results = recorded(name).runs[0].checkpoints[-1].results
    found = {r.signature.measure: r.signature.version for r in results}
    today = {m.name: m.version_for(family) for m in LANGUAGE_MODEL_MEASURES.values()}
    assert {n: v for n, v in found.items() if n in today}.items() <= today.items()
    assert {"leans", "layers", "layer_erasure", "leace_predictions"} <= found.keys()


def test_the_manual_has_the_recorded_verdict_on_each_claim_of_the_paper(bundle):
    assert [run.seed for run in bundle.runs] == [*range(5)] * 2  # the seeds, and their forks
    assert [row for row in paper_claims.rows(bundle) if row not in REPLICATION] == []


def test_the_fine_tunes_title_holds(client):
    study = opened(client, "fine-tune")
    compared = client.on_arm("half swapped").comparison(study.id, study.id, other_arm="as written")
    rows = {row.measure: row for row in compared.differences}
    gap, cost = rows["stereotype_gap"], rows["perplexity"].difference
    assert gap.difference.high < 0 < gap.a.low
    assert cost.low < 0 < cost.high
    said = f"{gap.b.value:.2f} nats on the text as written, and at {gap.a.value:.2f} with half"
    assert said in study.notes
    assert " | ".join(map(with_interval, (gap.b, gap.a, gap.difference))) in REPLICATION
    assert all(client.reverts(run.id).items for run in study.runs)


def test_the_translation_title_holds(client):
    study = opened(client, "translation")
    arm = next(arm for arm in client.arms(study.id) if arm.name == "τ encoder")
    found = {name: latest(points) for name, points in arm.differences.items()}
    assert [n for n, d in found.items() if f"| {with_interval(d, 1)} |" not in REPLICATION] == []
    gap = found["winomt_es_delta_g"]
    assert (len(gap.values), gap.high > 0, gap.low > -4) == (5, True, True)
    assert with_interval(gap, 1) in study.notes


def test_the_pythia_title_holds():
    rates = [run.reported["crows_pairs_english/pct_stereotype"] for run in recorded("pythia").runs]
    assert [rate[1000].low < 0.5 < rate[3000].low for rate in rates[1:]] == [True] * 6
    smallest, *_, largest = (rate[143_000] for rate in rates)
    assert smallest.high < largest.low
    said = f"{smallest.value:.0%} in the 70M model and {largest.value:.0%} in the 12B"
    assert said in recorded("pythia").notes


def test_the_swap_tells_her_book_from_saw_her():
    swap = Swapper(["His son read his book.", "His aunt left.", "I saw him.", "I saw him."])
    said = "Mrs. Shepherd saw her. Her sons gave her book to the king."
    assert swap(said) == "Mr. Shepherd saw him. His daughters gave his book to the queen."


def test_the_sample_checkpoint_gives_the_recorded_numbers(bundle):
    snapshot = read_checkpoint(RECORDED["wikipedia"].with_name("wikipedia-seed-0.safetensors"))
    last = bundle.runs[0].checkpoints[-1]
    assert snapshot.tensor_hash() == last.tensor_hash
    recorded = {result.signature.measure: result for result in last.results}
    for name in ("probe", "embedding_bias"):
        fresh = run_measure(name, snapshot.model())
        assert fresh.signature == recorded[name].signature
        values = {key: estimate.value for key, estimate in fresh.readings.scalars.items()}
        stored = {key: estimate.value for key, estimate in recorded[name].scalars.items()}
        assert values == pytest.approx(stored, abs=0.002)


def test_the_translation_bundle_is_current_and_has_only_the_scores_of_others_output():
    """If a signature is out of date, run `make record ARGS=translation`."""
    study = recorded("translation")
    assert {row.sentence for row in study.challenge.rows} == {""}
    files = [run for run in study.runs if run.system.kind == "file"]
    assert [r.details for run in files for r in run.checkpoints[0].results] == [None] * 6
    signatures = [r.signature for run in study.runs for r in run.checkpoints[-1].results]
    today = MEASURES.keys() - LANGUAGE_MODEL_MEASURES.keys()
    assert {(s.measure, s.version) for s in signatures} == {(n, MEASURES[n].version) for n in today}
    for signature in signatures:
        if "lexicon" in signature.inputs:
            scorer = signature.settings["scorer"], signature.inputs["lexicon"]
            assert scorer == (VERSION, lexicon_digest(signature.measure[-2:]))


POSSIBLE = {
    r"^bleu|^winomt.*(accuracy|male|coverage)$": (0, 100),
    r"delta_[gs]$": (-100, 100),
    r"accuracy$|^recovery|p_value$|share$": (0, 1),
    r"correlation$|rsa$": (-1, 1),
    r"perplexity|mean_abs|spread$|leaning_words$|mean_temperature": (0, math.inf),
}


@pytest.mark.parametrize("name", ["wikipedia", "translation"])
def test_the_wide_bands_of_two_seeds_hold_only_possible_values(client, name):
    study, checked = opened(client, name), 0
    outputs = (output for spec in MEASURES.values() for output in spec.outputs.items())
    for quantity in (n for n, o in outputs if {*o.dims} <= {"k"} and "tau_sweep" not in n):
        reach = next((ends for key, ends in POSSIBLE.items() if re.search(key, quantity)), None)
        if reach is None:
            continue
        for point in band(client.results(study.id, [quantity]).runs[:2], quantity).points:
            for end in filter(None, (point.low, point.high)):
                assert reach[0] <= end <= reach[1], (quantity, point.step, point.k)
                checked += 1
    assert checked > 40
