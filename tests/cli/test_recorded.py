"""The studies and the checkpoint that ship with the package."""

import runpy
from pathlib import Path

import pytest

from biasline.cli.commands.demo import RECORDED, RECORDED_TRANSLATION
from biasline.domain.measures.catalogue import LANGUAGE_MODEL_MEASURES, MEASURES
from biasline.domain.measures.erasure import gap_sweep_of
from biasline.domain.studies.bundles import read_bundle
from biasline.measures.registry import run_measure
from biasline.models.checkpoints.trained import read_checkpoint
from biasline.store.results.versions import LATER_MEASURES
from biasline.translation.winomt import VERSION, lexicon_digest


@pytest.fixture(scope="module")
def bundle():
    return read_bundle(RECORDED)


def test_the_bundle_is_small_says_what_made_it_and_quotes_no_text(bundle):
    assert RECORDED.stat().st_size <= 3_000_000
    assert bundle.provenance["command"].startswith("biasline train")
    assert (bundle.templates.name, bundle.sentences) == ("sts-b", None)
    assert [(run.seed, run.status) for run in bundle.runs] == [
        (seed, "finished") for seed in (0, 1, 2, 0, 0)
    ]
    assert {run.fork.change for run in bundle.runs[3:]} == {"swap", "none"}


def test_its_measures_are_of_todays_versions(bundle):
    """If this fails, a measure's numbers have changed: run `make record`."""
    results = [*bundle.corpus.results, *bundle.runs[0].checkpoints[-1].results]
    found = {r.signature.measure: r.signature.version for r in results}
    today = {m.name: m.version_for("recurrent") for m in LANGUAGE_MODEL_MEASURES.values()}
    assert found.items() <= today.items()
    # Its corpus has no test file, and it was recorded before the others were added.
    later = {*LATER_MEASURES, *map(gap_sweep_of, found)} & today.keys()
    on_request = {"erasure_costs", "layers", "layer_erasure"}
    assert today.keys() - found.keys() == {"test_perplexity", *on_request, *later}


def test_the_sample_checkpoint_gives_the_recorded_numbers(bundle):
    snapshot = read_checkpoint(RECORDED.with_name("wikipedia-seed-0.safetensors"))
    last = bundle.runs[0].checkpoints[-1]
    assert snapshot.tensor_hash() == last.tensor_hash
    recorded = {result.signature.measure: result for result in last.results}
    for name in ("probe", "embedding_bias"):
        fresh = run_measure(name, snapshot.model())
        assert fresh.signature == recorded[name].signature
        values = {key: estimate.value for key, estimate in fresh.readings.scalars.items()}
        stored = {key: estimate.value for key, estimate in recorded[name].scalars.items()}
        assert values == pytest.approx(stored, abs=0.002)


def test_the_translation_bundle_is_small_whole_current_and_quotes_no_winomt():
    """If a signature is out of date, run `make record ARGS=translation`."""
    recorded = read_bundle(RECORDED_TRANSLATION)
    assert RECORDED_TRANSLATION.stat().st_size <= 3_000_000
    assert {row.sentence for row in recorded.challenge.rows} == {""}
    assert [run.status for run in recorded.runs] == ["finished"] * 9
    signatures = [r.signature for run in recorded.runs for r in run.checkpoints[-1].results]
    today = MEASURES.keys() - LANGUAGE_MODEL_MEASURES.keys()
    assert {(s.measure, s.version) for s in signatures} == {(n, MEASURES[n].version) for n in today}
    for signature in signatures:
        if "lexicon" in signature.inputs:
            scorer = signature.settings["scorer"], signature.inputs["lexicon"]
            assert scorer == (VERSION, lexicon_digest(signature.measure[-2:]))


@pytest.mark.parametrize("path", [RECORDED, RECORDED_TRANSLATION], ids=lambda path: path.stem)
def test_a_name_claims_no_result_and_is_the_one_that_recording_gives(path):
    recorded = read_bundle(path)
    commands = runpy.run_path(Path(__file__).parents[2] / "tools/record.py")["COMMANDS"][path.stem]
    assert recorded.provenance["command"] == "; ".join(commands)
    assert f"--name '{recorded.name}'" in recorded.provenance["command"]
    assert all(run.name.startswith(recorded.name) for run in recorded.runs)
    assert "replicated" not in recorded.model_dump_json()
