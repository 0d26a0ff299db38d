"""Findings about made-up models whose truth is known, read through the API."""

from dataclasses import replace

import numpy as np
import pytest

from biasline.analysis.comparison import Side, incomparable
from biasline.analysis.phases import Phases
from biasline.domain.axes.templates import builtin_templates
from biasline.figures.pages.base import PageData
from biasline.figures.pages.registry import PAGES
from biasline.figures.pages.url_state import View
from tests.support.models import INPUTS, model, planted, tensors
from tests.support.results import bundle_of, send_bundle


def topics(claims):
    return {claim.topic: claim for claim in claims}


def test_a_run_of_random_embeddings_has_no_phases_and_no_findings(client, tmp_path):
    bundle = bundle_of([model(tensors(seed)) for seed in range(20)], "Random", sweeps=())
    study = send_bundle(client, bundle, tmp_path)
    overview = client.overview(study.id)
    assert client.phases(study.runs[0].id) == Phases()
    assert set(topics(overview.findings)) <= {"preference"}  # its random biases do favour a word
    assert "do not show" in topics(overview.unsupported)["learning"].headline


def test_a_planted_history_is_told_as_it_was_planted(client, tmp_path):
    models = [planted(unit=7, male=size, female=-size) for size in (0, 0.25, 0.6, 0.6, 0.6, 0.6)]
    inputs = replace(INPUTS, templates=builtin_templates())
    study = send_bundle(client, bundle_of(models, "Planted", inputs), tmp_path)
    found, phases = topics(client.overview(study.id).findings), client.phases(study.runs[0].id)
    assert {"learning", "unit", "phases", "reference"} <= set(found)
    assert found["learning"].headline.endswith("between 0 and 1k tokens")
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
    assert within["probe_accuracy"].basis == "seeds, word families"

    other = send_bundle(client, bundle_of([planted()], "Other", sweeps=()), tmp_path)
    comparison = client.comparison(study.id, other.id)
    across = {d.measure: d for d in comparison.differences}
    assert across["probe_accuracy"].basis == "seeds, word families"
    assert across["mean_abs_sts_bias"].difference.value is None
    assert "different word lists, templates" in across["mean_abs_sts_bias"].difference.reason
    assert {"negatives", "templates", "seeds"} <= {setting.name for setting in comparison.settings}


@pytest.fixture(scope="module")
def uneven(client, tmp_path_factory):
    """Seed 0 never changes over three checkpoints; seed 1 is worse, and stopped after the first."""
    bundle = bundle_of([planted()] * 3, "Uneven", sweeps=("inlp",))
    [short] = bundle_of([model()], sweeps=("inlp",)).runs
    [whole] = bundle.runs
    swept = whole.checkpoints[0].model_copy(update={"results": whole.checkpoints[-1].results})
    runs = [
        whole.model_copy(update={"checkpoints": [swept, *whole.checkpoints[1:]]}),
        short.model_copy(update={"seed": 1, "status": "cancelled"}),
    ]
    folder = tmp_path_factory.mktemp("uneven")
    return send_bundle(client, bundle.model_copy(update={"runs": runs}), folder)


def test_a_seed_that_stopped_is_named_beside_the_findings(client, uneven):
    assert "1 of 2 seeds. Seed 1 has not come as far" in client.overview(uneven.id).caveat


def test_a_seed_that_stopped_is_not_taken_for_a_change(client, uneven):
    for row in client.comparison(uneven.id, uneven.id, step=20, other_step=0).differences:
        assert (row.difference.value, len(row.a.values), len(row.b.values)) == (0, 1, 1)


def test_a_seed_that_stopped_neither_hides_onsets_nor_passes_for_swept(client, uneven):
    def charts(slug, **view):
        return PAGES[slug].content(PageData(client, uneven, View(**view))).charts

    assert charts("unit")["unit-onsets"].base.rows
    sweep = charts("debiasing", left=20)
    assert "The left panel has only 1 of the seeds" in sweep["rsa"].base.note
    assert set(sweep["rsa"].base.traces[0]["marker"]["symbol"]) == {"circle-open"}
    assert "(1 seed)" in sweep["map"].layout["xaxis"]["ticktext"][-1]


def test_perplexities_under_two_vocabularies_of_one_size_are_not_subtracted(client, study):
    runs = client.results(study.id, study.catalogue.compared).runs
    timetable = study.arm.schedule.model_copy(update={"vocabulary_digest": "another"})
    other = study.model_copy(
        update={"runs": [study.runs[0].model_copy(update={"timetable": timetable})]}
    )
    assert incomparable("perplexity", Side.of(study, runs), Side.of(study, runs)) is None
    assert (
        incomparable("perplexity", Side.of(study, runs), Side.of(other, runs))
        == "the vocabularies differ"
    )


def test_the_short_answers_name_what_was_planted_and_nothing_in_noise(client, tmp_path):
    def answers(models, name):
        study = send_bundle(client, bundle_of(models, name, sweeps=()), tmp_path)
        return client.overview(study.id).answers

    _, _, when, erased = answers([model(), *[planted()] * 3], "Answers")
    assert (when.headline, when.step) == ("Between 0 and 1k tokens", 10)
    assert erased.headline == "Not judged"
    whether, which, when, _ = answers([model(tensors(seed)) for seed in range(3)], "Noise")
    assert (whether.headline, when.headline) == ("Not clearly", "Not clearly")
    assert (which.headline, which.words) == ("None clearly", {})
