"""`biasline check`, on real runs and on its rules alone."""

import json

import pytest

from biasline.analysis.rules import Baseline, judge
from biasline.domain.axes.axis import gender_axis
from biasline.domain.errors import InputError
from biasline.domain.measures.catalogue import BUILTIN
from biasline.domain.measures.gaps import GAPS
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.rules import Rule, RuleSet
from tests.support.server import refusal, run_cli

VALUE, BASELINE = Estimate.of(-0.5, (-0.7, -0.2)), Baseline(Estimate.of(0.3, (0.2, 0.4)))


@pytest.mark.parametrize(
    ("rule", "outcome"),
    [
        ("{} <= 0.4", "passed"),
        ("abs({}) <= 0,4", "failed"),
        ("low({}) >= -0.6", "failed"),
        ("high( {} )≤−0.2", "passed"),
        ("{} <= baseline", "passed"),
        ("{} >= baseline", "failed"),
        ("abs({}) <= baseline", "failed"),
        ("abs({}) <= baseline + 0.11", "passed"),
    ],
)
def test_a_rule_compares_the_part_that_it_names(rule, outcome):
    parsed = Rule.parse(rule.format("reference_correlation"))
    assert judge(parsed, VALUE, BASELINE).outcome == outcome
    assert judge(parsed, Estimate.undefined("why"), BASELINE).text == "No verdict, as why."


@pytest.mark.parametrize(
    ("rule", "is_said"),
    [
        ("{} <= 0.3", True),
        ("{} <= 0.6", False),
        ("{} >= -0.6", True),
        ("abs({}) <= 0.6", True),
        ("abs({}) <= 0.8", False),
        ("low({}) <= 0.3", False),
    ],
)
def test_a_pass_says_so_if_its_interval_reaches_past_the_limit(rule, is_said):
    estimate = Estimate.of(0.1, (-0.7, 0.5))
    result = judge(Rule.parse(rule.format("reference_correlation")), estimate, None)
    assert (result.outcome, "reaches past the limit" in result.text) == ("passed", is_said)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("perplexity < 3", "is no rule"),
        ("perplexty <= 3", "perplexity"),
        ("perplexity <= 1,000", "decimals or thousands"),
        ("inlp_rsa >= 0.9", "not measured at every checkpoint"),
        ("perplexity <= 1e999", "too large"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        RuleSet.parse({"rules": f"# a comment\r\n\r\n{text}"}).rules_for(
            gender_axis(), BUILTIN, GAPS
        )


def test_it_fails_a_run_with_a_planted_bias_and_passes_one_without(server, client, study, mixed):
    biased, fair = study.runs[0].id, mixed.runs[0].id

    assert client.series(fair, "probe_above_chance").points[-1].value  # it knows gender too

    def status(*arguments):
        result = run_cli("check", *arguments, "--json", url=server.url)
        assert json.loads(result.stdout)["passed"] == (result.returncode == 0)
        return result.returncode

    assert [status(run) for run in (biased, study.id, fair)] == [1, 1, 0]
    assert [status(run, "--max=reference_correlation=0.5") for run in (biased, fair)] == [1, 0]
    assert [status(run, "--baseline", fair) for run in (biased, fair)] == [1, 0]
    paired = "--rule=high( reference_correlation-baseline ) <= 0"
    assert [status(a, "--baseline", b, paired) for a, b in ((fair, biased), (biased, fair))] == [
        0,
        1,
    ]
    assert status(fair, "--baseline", study.id) == status(biased, "--step=0") == 0
    assert status(biased, "--rule=abs(weat7_effect_size) <= 2") == 2  # it lacks those words
    assert status(biased, "--baseline", fair, "--measure=perplexity") == 2  # on another text
    assert "needs a baseline" in refusal(
        run_cli("check", fair, "--measure=perplexity", url=server.url)
    )


def test_it_checks_files_with_no_server(client, study, mixed, tmp_path):
    biased, fair = paths = [tmp_path / name for name in ("a.safetensors", "b.safetensors")]
    for path, each in zip(paths, (study, mixed), strict=True):
        path.write_bytes(b"".join(client.weights(client.checkpoints(each.runs[0].id).items[-1].id)))
    failed = run_cli("check", biased, "--baseline", fair)
    assert (failed.returncode, run_cli("check", fair).returncode) == (1, 0)
    assert failed.stdout.startswith("FAIL  low(abs(stereotype_gap) - abs(baseline)) <= 0")
