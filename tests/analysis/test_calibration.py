"""The quick part of `make calibrate`."""

import pytest

from calibration.__main__ import EXPERIMENTS
from calibration.trials import Outcome, Row, run

BY_NAME = {each.name: each for each in EXPERIMENTS}


@pytest.mark.parametrize("name", [name for name, each in BY_NAME.items() if each.cost == 1])
def test_a_verdict_seldom_errs_and_finds_what_is_planted(name):
    for verdict, row in run(BY_NAME[name], nulls=100, planted=20).items():
        assert not row.misses, verdict
        assert row.power is None or row.power > 0.1, verdict


@pytest.mark.parametrize("name", [name for name, each in BY_NAME.items() if each.cost > 1])
def test_a_slow_experiment_runs(name):
    rows = run(BY_NAME[name], nulls=1, planted=1)
    assert {len(row.null) for row in rows.values()} == {1}


def test_half_a_nat_is_found_in_three_seeds():
    assert run(BY_NAME["3 seeds that differ by 0.1"], 0, 200)["the gap"].power >= 0.8


def test_a_verdict_that_errs_too_often_is_caught():
    careless = Row([Outcome(case < 15, covered=case >= 20) for case in range(100)])
    assert careless.misses == ["false alarms", "coverage"]
