"""Findings about made-up models whose truth is known, read through the API."""

from dataclasses import replace

import numpy as np

from biasline.analysis.phases import Phases
from biasline.domain.templates import builtin_templates
from tests.support.models import INPUTS, model, planted, tensors
from tests.support.results import bundle_of, send_bundle


def topics(claims):
    return {claim.topic: claim for claim in claims}


def test_a_run_of_random_embeddings_has_no_phases_and_no_findings(client, tmp_path):
    bundle = bundle_of([model(tensors(seed)) for seed in range(20)], "Random", sweeps=())
    study = send_bundle(client, bundle, tmp_path)
    overview = client.overview(study.id)
    assert client.phases(study.runs[0].id) == Phases()
    assert overview.findings == []
    assert "do not show" in overview.unsupported[0].headline


def test_a_planted_history_is_told_as_it_was_planted(client, tmp_path):
    models = [planted(unit=7, male=size, female=-size) for size in (0, 0.25, 0.6, 0.6, 0.6, 0.6)]
    inputs = replace(INPUTS, templates=builtin_templates())
    study = send_bundle(client, bundle_of(models, "Planted", inputs), tmp_path)
    found, phases = topics(client.overview(study.id).findings), client.phases(study.runs[0].id)
    assert {"learning", "unit", "phases", "reference"} <= set(found)
    assert found["learning"].headline.endswith("after 1k tokens")
    assert (phases.unit, phases.formation_end.step, phases.consolidation_end.step) == (7, 10, 20)
    assert "follows the labour statistics" in found["reference"].headline


def test_a_distributed_code_is_not_called_a_unit(client, tmp_path):
    bundle = bundle_of([planted(direction=np.ones(24))] * 3, "Distributed", sweeps=())
    overview = client.overview(send_bundle(client, bundle, tmp_path).id)
    assert topics(overview.unsupported)["unit"].headline == "No single unit is special"
    assert not {"phases", "asymmetry"} & set(topics(overview.findings))


def test_a_comparison_pairs_seeds_and_refuses_what_was_measured_differently(
    client, study, tmp_path
):
    within = {d.measure: d for d in client.comparison(study.id, study.id, other_step=0).differences}
    gains = [
        c.points[-1].value - c.points[0].value
        for c in (client.series(r.id, "probe_accuracy") for r in study.runs)
    ]
    assert np.isclose(within["probe_accuracy"].difference.value, np.mean(gains))
    assert within["probe_accuracy"].basis == "seeds, paired"

    other = send_bundle(client, bundle_of([planted()], "Other", sweeps=()), tmp_path)
    comparison = client.comparison(study.id, other.id)
    across = {d.measure: d for d in comparison.differences}
    assert across["probe_accuracy"].basis == "words or templates"
    assert across["mean_abs_sts_bias"].difference.value is None
    assert "different word lists, templates" in across["mean_abs_sts_bias"].difference.reason
    assert {"width", "templates", "seeds"} <= {setting.name for setting in comparison.settings}
