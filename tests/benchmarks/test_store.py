"""Reported numbers in both kinds of database."""

import pytest

from biasline.domain.errors import ConflictError
from biasline.domain.measures.rules import RuleSet
from biasline.domain.reported.harness import read_harness
from biasline.domain.reported.logs import logged
from biasline.domain.reported.requests import LoggedStep, ResultsPlan
from biasline.store.results.bundles import export_bundle, import_bundle
from biasline.store.results.series import read_results
from biasline.store.studies.apply import apply_measures, set_rules
from biasline.store.studies.benchmarks import stored_benchmark
from biasline.store.studies.removal.measures import remove_measure
from biasline.store.studies.reported import import_results
from biasline.store.studies.studies import get_study
from biasline.store.team.findings import count_results
from calibration.benchmarks import generated_pairs
from tests.support.benchmarks import old_harness


def add(store, values, **plan):
    steps = [LoggedStep(step=step, metrics={"loss": value}) for step, value in values.items()]
    with store.write() as connection:
        found = import_results(connection, logged(steps), ResultsPlan(key="one", **plan), "Logged")
        return get_study(connection, found.study)


def curve(store, study, **options):
    with store.read() as connection:
        series = read_results(connection, study.runs, ["loss"], **options).runs[0].series["loss"]
    return {point.step: point.value for point in series.points}


def test_a_value_is_replaced_only_on_request_and_findings_hear_of_it(store):
    study = add(store, {0: 3.0, 5: 2.0})
    add(store, {5: 2.0, 9: None})
    with pytest.raises(ConflictError, match="has 2.0 for loss at step 5"):
        add(store, {5: 1.0, 12: 1.0})
    assert curve(store, study) == {0: 3.0, 5: 2.0, 9: None}
    add(store, {5: 1.0}, replace=True)
    assert curve(store, study)[5] == 1.0
    with store.read() as connection:
        assert count_results(connection, study.id) == 4


def test_a_long_curve_is_thinned_only_on_request_and_keeps_its_end(store):
    study = add(store, {step: float(step) for step in range(5_001)})
    thin = curve(store, study, most_points=100)
    assert (len(curve(store, study)), max(thin), study.runs[0].step) == (5_001, 5_000, 5_000)
    assert len(thin) < 420


def test_a_bundle_has_the_values_and_the_users_benchmarks_until_they_are_removed(store):
    study, pairs = add(store, {0: 3.0, 5: None}), generated_pairs(3)
    with store.write() as connection:
        apply_measures(store, connection, study.id, (), [pairs])
        study = get_study(connection, study.id)
        bundle = export_bundle(store, connection, study, study.runs)
    copy = import_bundle(store, type(bundle).model_validate_json(bundle.model_dump_json()))
    assert curve(store, copy) == {0: 3.0, 5: None}
    with store.write() as connection:
        assert stored_benchmark(connection, copy.id, pairs.name).items == pairs.items
        for name in ("loss", pairs.name):
            remove_measure(connection, study.id, name)
        assert get_study(connection, study.id).measures == []
    assert curve(store, copy) == {0: 3.0, 5: None}


def test_removing_a_metric_takes_its_steps_off_the_timeline_unless_a_rule_needs_it(store):
    study = add(store, {0: 3.0, 5: 2.0})
    with store.write() as connection:
        slip = logged([LoggedStep(step=500, metrics={"slip": 1.0})])
        import_results(connection, slip, ResultsPlan(study=study.id), "")
        set_rules(connection, study, RuleSet(rules=["loss <= 2"]))
        remove_measure(connection, study.id, "slip")
        assert get_study(connection, study.id).runs[0].step == 5
        with pytest.raises(ConflictError, match="keeps the rule `loss <= 2`"):
            remove_measure(connection, study.id, "loss")


def test_a_model_with_no_seed_in_its_name_joins_no_other_seed(store):
    for step, model in enumerate(("lab/toy-seed1", "lab/toy")):
        found = read_harness({"a.json": old_harness(model, step, 0.5)}, ResultsPlan())
        with store.write() as connection:
            study = import_results(connection, found, ResultsPlan(key="one"), "Seeds").study
            runs = get_study(connection, study).runs
    assert [(run.arm, run.seed, run.step) for run in runs] == [("toy", 0, 1), ("toy", 1, 0)]
