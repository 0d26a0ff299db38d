from biasline.analysis.phases import Phases, Thresholds, detect_onsets, detect_phases
from tests.support.results import run_of


def run(units, accuracies, above=None, **more):
    above = above or [int(accuracy > 0.55) for accuracy in accuracies]
    series = {"probe_unit": units, "probe_unit_accuracy": accuracies, "probe_above_chance": above}
    return run_of(series, **more)


def steps(phases):
    return [
        end and end.step
        for end in (phases.above_chance_from, phases.formation_end, phases.consolidation_end)
    ]


UNITS = [3, 0, 9, 4, *[0] * 5, 7, *[0] * 6]
ACCURACIES = [0.5, 0.5, 0.5, 0.6, 0.62, 0.7, 0.78, 0.85, 0.885, *[0.9] * 7]


def test_a_known_unit_and_known_phase_changes_are_recovered():
    phases = detect_phases(run(UNITS, ACCURACIES))
    assert phases.unit == 0
    assert steps(phases) == [30, 40, 80]


def test_the_thresholds_are_settings():
    strict = Thresholds(lead_share=1, tolerance=0.001)
    assert steps(detect_phases(run(UNITS, ACCURACIES), strict)) == [30, 100, 100]


def test_consolidation_has_not_ended_while_accuracy_still_rises():
    assert steps(detect_phases(run([1] * 7, [0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9]))) == [
        0,
        0,
        None,
    ]


def test_a_unit_that_leads_only_at_the_very_end_has_not_formed():
    assert steps(detect_phases(run([1, 1, 1, 2], [0.9] * 4))) == [0, None, None]


def test_lucky_checkpoints_that_are_not_three_in_a_row_give_no_phases():
    assert detect_phases(run([1] * 6, [0.9] * 6, above=[1, 1, 0, 1, 1, 0])) == Phases()


def test_a_lucky_initialisation_is_not_taken_for_learning():
    assert detect_phases(run([1] * 6, [0.5] * 6, above=[1, 1, 1, 0, 0, 0])) == Phases()
    later = detect_phases(run([1] * 8, [0.9] * 8, above=[1, 1, 1, 0, 0, 1, 1, 1]))
    assert later.above_chance_from.step == 50


def test_a_run_that_is_still_training_has_no_phase_ends_yet():
    assert steps(detect_phases(run(UNITS, ACCURACIES, complete=False))) == [30, None, None]


def test_an_onset_is_where_a_word_stays_beyond_1_on_its_own_side():
    values = {"he": [2, 0.5, 2, 2], "she": [-2] * 4, "king": [-2] * 4, "her": [-2, -2, -2, -1]}
    decisions = [{word: row[i] for word, row in values.items()} for i in range(4)]
    groups = [{"he": 1, "king": 1, "she": -1, "her": -1}] * 4
    arrays = {
        "probe_group": groups,
        "probe_unit_decision": decisions,
        "probe_rest_decision": decisions,
    }
    onsets = {o.word: o.unit and o.unit.step for o in detect_onsets(run_of(arrays=arrays))}
    assert onsets == {"he": 20, "she": 0, "king": None, "her": None}
