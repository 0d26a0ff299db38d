"""The overview reads few checkpoints, and says exactly what it would say of them all."""

from dataclasses import replace
from functools import cache

import numpy as np
from sqlalchemy import insert, update

from biasline.analysis.claims.base import Case
from biasline.analysis.claims.overview import FINDING_ARRAYS, FINDING_SERIES, overview
from biasline.analysis.jackknife import Jackknife
from biasline.api.routes.analysis import get_overview
from biasline.domain.measures.erasure import QUICK_SWEEPS
from biasline.domain.measures.results import Estimate, MeasureOutput
from biasline.store.db.tables import checkpoints, new_id, runs
from biasline.store.results.results import add_result
from biasline.store.results.rows import Rows
from biasline.store.results.series import read_values
from biasline.store.studies.studies import get_study
from calibration.predictions import HALVES, PAIRS, PROMPTS, TARGETS, Generated
from calibration.trials import measured
from tests.support.models import AXIS, QUICK, model, planted, tensors

STEPS, VARIANTS = 14, 4
OF_VECTORS = ("probe", "embedding_gap", "embedding_bias", "sts_bias")
MEASURES = (*OF_VECTORS, "likelihood_bias", "leans")
FAULTS = ("lagging", "unmeasured", "null", "older", "first release")


@cache
def results_of(is_planted, variant):
    """Of one of a few checkpoints, from which the timelines are put together."""
    vectors = planted(variant) if is_planted else model(tensors(variant))
    noise = np.random.default_rng(variant).normal(0, 0.2, (TARGETS, PROMPTS, PAIRS))
    by_luck = Jackknife(AXIS).gap(noise, AXIS.targets).mean(axis=0)
    scores = Generated(noise + (is_planted - by_luck) * HALVES[..., None])
    found = measured(vectors, *OF_VECTORS, inputs=QUICK) + measured(scores, *MEASURES[-2:])
    return dict(zip(MEASURES, found, strict=True))


@cache
def sweeps():
    return measured(planted(), *QUICK_SWEEPS, inputs=QUICK)


def with_fault(results, fault, measure):
    own = results[measure]
    if fault == "null":
        nulls = dict.fromkeys(own.readings.scalars, Estimate.undefined("it has no such head"))
        return results | {measure: replace(own, readings=MeasureOutput(nulls))}
    if fault == "older":
        older = own.signature.model_copy(update={"version": 0})
        return results | {measure: replace(own, signature=older)}
    absent = {"lagging": MEASURES, "unmeasured": [measure]}.get(fault, ("embedding_gap", "leans"))
    return {name: result for name, result in results.items() if name not in absent}


def fill(connection, study, rng, onset, fault=None, measure="probe", base=None):
    """The stereotype sets in at `onset`. A fault spoils a stretch of one seed, or of all."""
    start = STEPS - rng.integers(1, 9) if fault == "lagging" else rng.choice([0, 0, 4, 8, 12])
    end = STEPS if fault == "lagging" else rng.choice([start + 1, STEPS - 1, STEPS, STEPS])
    spoilt, swept = study.runs[: rng.choice([1, 3])], rng.choice([3, STEPS - 1, STEPS])
    for run in study.runs:
        connection.execute(update(runs).filter_by(id=run.id).values(status="finished", base=base))
        for step in range(STEPS):
            key, place = new_id("checkpoint"), {"step": step, "tokens": step * 1000, "epoch": 0}
            row = {"id": key, "run": run.id, "tensor_hash": key, "weights": "w", **place}
            connection.execute(insert(checkpoints), row)
            own = results_of(step >= onset, int(rng.integers(VARIANTS)))
            if fault and run in spoilt and start <= step < end:
                own = with_fault(own, fault, measure)
            for result in (*own.values(), *(sweeps() if step == swept else ())):
                add_result(connection, key, result)
    return get_study(connection, study.id)


def plain_overview(connection, study):
    """From every result of every checkpoint."""
    found = read_values(connection, study.runs, FINDING_SERIES, FINDING_ARRAYS, with_older=False)
    gaps = study.arm.leading_gaps(study.axis)
    return overview(Case(found.runs, study.axis, None, gaps, study.runs[0].base, True))


def test_it_is_that_of_all_checkpoints_whatever_is_missing(store, new_study):
    rng, said = np.random.default_rng(0), ""
    faults = [(None, "probe")] * 4 + [(fault, name) for fault in FAULTS for name in MEASURES]
    for number, (fault, measure) in enumerate(faults[:: 1 if store.file else 4]):
        study = new_study(seeds=range(rng.choice([1, 2, 2, 3])))
        onset, base = (STEPS, 3, 0, 10, 6)[number % 5], "a base" if number % 3 == 1 else None
        with store.write() as connection:
            study = fill(connection, study, rng, onset, fault, measure, base)
            found = get_overview(study, study.runs, connection)
            assert found == plain_overview(connection, study), (number, fault, measure)
        said += found.model_dump_json()
    for phrase in ("it set in between", "The change sets in", "Not clearly", "r = "):
        assert phrase in said


def test_it_reads_arrays_halfway_through_a_run_only_to_find_an_onset(store, new_study, monkeypatch):
    halfway, read = set(), Rows.arrays

    def noting(rows, digest, name):
        found = [*read(rows, digest, name)]
        halfway.update(name for row, _ in found if row.step == STEPS // 2)
        return found

    monkeypatch.setattr(Rows, "arrays", noting)
    for onset, expected in ((STEPS, set()), (3, {"likelihood_bias", "stereotype_gap_by_prompt"})):
        study = new_study(seeds=range(2))
        with store.write() as connection:
            study = fill(connection, study, np.random.default_rng(0), onset)
            get_overview(study, study.runs, connection)
        assert halfway == expected
