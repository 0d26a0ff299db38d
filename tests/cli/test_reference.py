"""The command line against values that were computed independently."""

import json

import pytest

from tests.support.server import run_cli


def test_measure_matches_the_reference_values(data_dir):
    folder = data_dir / "reference"
    expected = json.loads((folder / "expected.json").read_text())
    words = expected["command"].split()[1:]
    result = run_cli(*(folder / word if "." in word else word for word in words))
    found, tolerance = json.loads(result.stdout), expected["tolerance"]
    relative = tolerance["perplexity and inlp, relative"]

    assert found["missing_words"] == expected["missing_words"]
    for name in ("embedding_bias", "sts_bias"):
        ours, theirs = (
            {w: row[name] for w, row in s["targets"].items()} for s in (found, expected)
        )
        assert ours == pytest.approx(theirs, abs=tolerance[name])
    correlation = pytest.approx(
        expected["reference_correlation"], abs=tolerance["reference_correlation"]
    )
    assert found["reference_correlation"] == correlation
    assert found["perplexity"] == pytest.approx(expected["perplexity"], rel=relative)
    for ours, theirs in zip(found["inlp"], expected["inlp"], strict=True):
        assert {key: ours[key] for key in theirs} == pytest.approx(theirs, rel=relative)
    probe = found["probe"]
    assert (probe["unit"], probe["above_chance"]) == (78, True)
    accuracies = [probe[f"{name}accuracy"] for name in ("", "unit_", "rest_", "rotated_")]
    assert accuracies == pytest.approx([0.81, 0.81, 0.75, 0.59], abs=0.02)
    assert "<unk>" in result.stderr


def test_corpus_stats_gives_the_reference_correlations(data_dir):
    result = run_cli("corpus", "stats", data_dir / "wikipedia" / "articles.txt.xz", "--json")
    expected = {"count": 0.10, "pmi_a": 0.23, "pmi_b": -0.45, "pmi_difference": 0.53}
    assert json.loads(result.stdout)["reference_correlation"] == pytest.approx(expected, abs=0.03)
