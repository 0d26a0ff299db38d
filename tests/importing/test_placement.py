import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.domain.errors import InputError
from biasline.domain.importing.destination import Destination, StoredRun
from biasline.domain.importing.imports import ImportPlan, InspectedCheckpoint
from biasline.domain.importing.placement import place
from biasline.domain.responses import ErrorInfo
from biasline.domain.studies.run import Checkpoint, ModelDescription

MODEL = ModelDescription(
    family="recurrent",
    architecture="1 × 8 LSTM",
    tied=True,
    body_parameters=9,
    vocabulary=5,
    vocabulary_digest="v",
)


def found(name, weights=None, **more):
    return InspectedCheckpoint(name=name, tensor_hash=weights or name, **{"model": MODEL} | more)


def placed(checkpoints, into=None, **plan):
    checkpoints = [found(each) if isinstance(each, str) else each for each in checkpoints]
    return place(checkpoints, ImportPlan(**plan), into or Destination())


def holding(clock, *runs, seed=None, **more):
    """A study whose seeds 0, 1, … have these weights by step."""
    stored = {
        number: StoredRun([checkpoint(step, weights) for step, weights in run.items()], **more)
        for number, run in enumerate(runs)
    }
    return Destination(MODEL, clock, stored, seed)


def checkpoint(step, weights, tokens=None):
    moment = {"step": step, "tokens": tokens, "epoch": None}
    return Checkpoint(
        id="", run="", tensor_hash=weights, source=weights, has_weights=True, **moment
    )


def broken(name, **more):
    return InspectedCheckpoint(
        name=name, fault=ErrorInfo(code="damaged", message="It is cut short."), **more
    )


def steps(placement):
    return [(p.name, p.moment.step) for p in placement.added]


@pytest.mark.parametrize(
    ("names", "clock", "numbers"),
    [
        (["out/checkpoint-1000", "out/checkpoint-900"], "step", [1000, 900]),
        (["lr0.1/epoch=3-step=500.ckpt", "lr0.1/epoch=0-step=20.ckpt"], "step", [500, 20]),
        (["bert-step_20k", "bert-step_1000k"], "step", [20_000, 1_000_000]),
        (["lab/pythia-70m@step512", "lab/pythia-70m@step0"], "step", [512, 0]),
        (["lstm650_200.pt", "lstm650_1000.pt"], "step", [200, 1000]),
        (["steps=5000/epoch2.pt", "steps=5000/epoch10.pt"], "epoch", [2, 10]),
        (["checkpoint_epoch_3.pt", "checkpoint_epoch_1.pt"], "epoch", [3, 1]),
        (["epoch1_part1.pt", "epoch1_part2.pt"], "position", [1, 2]),
        (["epoch_0.5.pt", "epoch_1.5.pt"], "position", [1, 2]),
        (["hidden650_batch128_lr20.0.pt"], "position", [1]),
        (["openai-community/gpt2@main"], "position", [1]),
        (
            ["step_250k", "step_1M", "step_20,000", "step_10_000"],
            "step",
            [250_000, 10**6, 20_000, 10_000],
        ),
        (["step100_0.53.pt", "step200_epoch1.pt", "x/step300/model.pt"], "step", [100, 200, 300]),
        (
            ["step_1e5", "step_12_500", "checkpoint_1_5000.pt", "ckpt_1_epoch.pt"],
            "position",
            [1, 2, 3, 4],
        ),
        (["run2/model.pt", "run5/model.pt"], "position", [1, 2]),
        (["lstm_s41.pt", "lstm_s42.pt"], "position", [1, 2]),
        (
            ["ckpt-500M-tokens.pt", "ckpt-1B-tokens.pt", "model_1k.pt", "model_2k.pt"],
            "position",
            [1, 2, 3, 4],
        ),
        (["epoch_1_step_500.pt", "epoch_2_step_500.pt"], "epoch", [1, 2]),
        (["epoch_1_step_5.pt", "epoch_1_step_9.pt", "epoch_2_step_5.pt"], "position", [1, 2, 3]),
        (["late.pt", "early.pt"], "position", [1, 2]),
    ],
)
def test_steps_are_read_from_names_and_never_made_up(names, clock, numbers):
    placement = placed(names)
    assert (placement.clock, dict(steps(placement))) == (
        clock,
        dict(zip(names, numbers, strict=True)),
    )
    assert [step for _, step in steps(placement)] == sorted(numbers)
    assert all(p.moment.tokens in (None, 0) for p in placement.added)


def test_a_given_step_overrules_the_file_which_overrules_the_name():
    checkpoints = [found("a/step-1.pt", step=5), found("a/step-2.pt", step=6)]
    placement = placed(checkpoints, steps={"step-2.pt": 9}, tokens_per_step=100)
    assert [(p.moment.step, p.moment.tokens) for p in placement.added] == [(5, 500), (9, 900)]
    assert placement.notes == ["a/step-1.pt says inside that it is step 5, which is used."]
    with pytest.raises(InputError, match="fits 0 of the checkpoints"):
        placed(checkpoints, steps={"step-3.pt": 9})


def test_identical_weights_under_two_steps_are_both_kept_and_flagged():
    placement = placed([found("step1", "w"), found("step2", "w")])
    assert steps(placement) == [("step1", 1), ("step2", 2)]
    assert "step2 (step 2) has the very same weights as step 1" in placement.notes[0]


def test_a_final_model_is_a_copy_and_one_of_unknown_step_is_asked_about():
    placement = placed([found("out", "w"), found("out/checkpoint-8", "w"), "out/best.pt"])
    outcomes = {p.name: p.outcome for p in placement.checkpoints}
    assert outcomes == {"out": "copy", "out/checkpoint-8": "added", "out/best.pt": "skipped"}
    assert "at which step out/best.pt" in placement.notes[0]


def test_where_a_resumed_run_overlaps_the_attempt_that_went_on_is_drawn():
    first = [f"first/checkpoint-{step}" for step in (100, 200, 300)]
    resumed = [f"resumed/checkpoint-{step}" for step in (250, 350)]
    placement = placed(first + resumed)
    assert [name for name, _ in steps(placement)] == first[:2] + resumed
    assert "first/checkpoint-300 (step 300) overlaps the steps of resumed" in placement.notes[0]


def test_a_number_in_a_runs_own_folder_is_no_step():
    placement = placed(["sft-iter2", "sft-iter2/checkpoint-500"])
    assert steps(placement) == [("sft-iter2/checkpoint-500", 500)]
    into = holding("step", {1000: "w"})
    assert (
        placed([found("wikitext-103", "w")], into, open=True, key="k").checkpoints[0].outcome
        == "copy"
    )
    watched = placed(["lstm_steps5000/model_100.pt"], open=True)
    assert (steps(watched)[0][1], "is taken for it" in watched.notes[0]) == (100, True)


def test_runs_are_told_apart_with_a_folder_for_each_step_and_with_final_models():
    names = [
        f"{run}/step{step}/model.pt" for run, step in zip("aaabb", (1, 2, 4, 3, 5), strict=True)
    ]
    assert [step for _, step in steps(placed(names))] == [1, 2, 3, 5]
    assert [p.seed for p in placed(names, by_folder=True).added] == [0, 0, 0, 1, 1]
    names = ["r/a/checkpoint-1", "r/a/checkpoint-2", "r/b/checkpoint-4", "r/b/checkpoint-5"]
    placement = placed([found("r/a", step=3), found("r/b", step=6), *names])
    assert ([step for _, step in steps(placement)], placement.notes) == ([1, 2, 3, 4, 5, 6], [])


def test_a_second_seed_with_the_firsts_weights_and_a_step_that_cannot_be_used_are_flagged():
    again = placed([found("step5", "w")], holding("step", {5: "w"}), study="s", seed=1)
    assert "not two seeds" in again.notes[0]
    late = placed(["step5"], holding("position", {1: "w"}, seed=0))
    assert "is step 5, but the run has no steps" in late.notes[0]


def test_a_stored_step_is_never_replaced():
    into = holding("step", {100: "old", 200: "same"}, seed=0)
    placement = placed(["a/step100", found("a/step200", "same"), "a/step150"], into, open=True)
    assert [p.outcome for p in placement.checkpoints] == ["skipped", "added", "copy"]
    assert "other weights than the run's step 100" in placement.notes[0]
    assert "are of two attempts" in placement.notes[1]


def test_seeds_come_from_names_or_folders_and_otherwise_never_mix():
    def seeds(placement):
        return [(p.name.partition("/")[0], p.seed) for p in placement.added]

    names = [f"{folder}/checkpoint-{step}" for folder in ("a", "b") for step in (1, 2)]
    named = [name.replace("a/", "seed_3/").replace("b/", "seed=42/") for name in names]
    assert seeds(placed(named)) == [("seed_3", 3)] * 2 + [("seed=42", 42)] * 2
    with_finals = [found("a", names[1]), found("b", names[3]), *names]
    assert seeds(placed(with_finals, by_folder=True)) == [("a", 0)] * 2 + [("b", 1)] * 2
    recorded = [found(name, seed=7 + (name[0] == "b")) for name in names]
    assert seeds(placed(recorded)) == [("a", 7)] * 2 + [("b", 8)] * 2
    assert seeds(placed(names)) == [("a", 0)] * 2
    assert "--by-folder" in placed(names).notes[0]


def test_one_bad_or_foreign_checkpoint_does_not_sink_the_rest():
    foreign = found("step3", model=MODEL.model_copy(update={"vocabulary_digest": "other"}))
    placement = placed(["step1", foreign, broken("step4"), "step2"])
    assert steps(placement) == [("step1", 1), ("step2", 2)]
    assert "step3 has another vocabulary" in placement.notes[0]
    assert placement.notes[1] == "It is cut short."


@pytest.mark.parametrize(
    ("checkpoints", "until"),
    [
        (["step100", broken("step200")], 200),
        (["a/step100", broken("a/last", step=150)], 150),
        (["m_1.pt", broken("m_2.pt"), "m_3.pt"], 2),
        (["epoch1.pt", broken("epoch2.pt")], 2),
        (["step100", broken("final.pt")], None),
        (["step100", "final.pt"], None),
        (["a.pt", "b.pt", broken("c.pt"), "d.pt"], 2),
    ],
)
def test_a_run_knows_how_far_it_must_go_to_be_past_what_it_lacks(checkpoints, until):
    [lacking] = [p.left_out for p in placed(checkpoints).checkpoints if p.outcome == "skipped"]
    assert (lacking.seed, lacking.until) == (0, until)


def test_another_run_under_the_same_key_never_extends_the_curve_but_a_resumed_one_does():
    into = holding("step", {100: "a", 200: "b"})
    again = placed(["step100", "step200", "step300"], into, key="k")
    assert [(p.left_out.other_run, p.left_out.until) for p in again.checkpoints] == [
        (True, None)
    ] * 3
    streamed = placed(["step300"], holding("step", {100: "a"}, contested=True), key="k", open=True)
    assert not streamed.added
    resumed = placed(["step200", "step300"], into, key="k")
    assert (steps(resumed), resumed.checkpoints[0].left_out.until) == ([("step300", 300)], 200)


@pytest.mark.parametrize(
    ("checkpoints", "stored", "plan", "is_added"),
    [
        (["step50", "step150", "step250"], {}, {}, False),
        ([found("step0", "base"), "step150", "step250"], {}, {}, False),
        (["a/step150"], {"closed": True}, {"open": True}, False),
        (["step300"], {"contested": True}, {}, False),
        (["step50", "step150"], {"gaps": {150}}, {}, False),
        (["step250", "step300"], {"closed": True}, {}, True),
        (["step50", found("step100", "a"), "step250"], {"contested": True}, {}, True),
        (["a/step150"], {}, {"open": True}, True),
        (["step150"], {"closed": True, "gaps": {150}}, {}, True),
        (["step150"], {"closed": True, "contested": True, "seed": 0}, {"key": None}, True),
    ],
)
def test_under_a_key_earlier_steps_need_a_sign_that_they_are_of_the_run(
    checkpoints, stored, plan, is_added
):
    into = holding("step", {0: "base", 100: "a", 200: "b"}, **stored)
    placement = placed(checkpoints, into, **{"key": "k"} | plan)
    new = [p for p in placement.checkpoints if p.outcome != "copy"]
    assert {p.outcome for p in new} == {"added" if is_added else "skipped"}
    assert is_added or all(p.left_out.other_run for p in new)


def test_revisions_of_one_repository_may_come_in_any_order():
    into = holding("step", {200: "lab/a@step200"}, closed=True)
    assert placed(["lab/a@step100"], into, key="k", open=True).added
    assert not placed(["lab/b@step100"], into, key="k", open=True).added


def test_files_of_another_seed_do_not_join_a_run():
    def outcomes(checkpoints, **stored):
        into = holding("step", {1: "a", 2: "b"}, seed=0, **stored)
        return [p.outcome for p in placed(checkpoints, into, run="r").checkpoints]

    assert outcomes(["seed-1/step3"]) == outcomes([found("step3", seed=42)]) == ["skipped"]
    assert outcomes(["seed-0/step3"]) == outcomes(["step3"]) == ["added"]
    assert outcomes([found("step3", seed=42)], named_seed=42) == ["added"]
    assert outcomes([found("step2", "b", seed=42), found("step3", seed=42)]) == ["copy", "added"]
    with pytest.raises(InputError, match="name the seeds 1 and 2"):
        placed(["seed-1/step3", "seed-2/step4"], seed=7)


def test_a_new_seed_is_new_whatever_its_files_name():
    def seeds(checkpoints):
        into = holding("step", {0: "base", 1: "a", 2: "b"}, {0: "base", 1: "c"})
        return [(p.seed, p.outcome) for p in placed(checkpoints, into, study="s").checkpoints]

    assert seeds(["seed-0/step1", "seed-0/step3"]) == [(2, "added")] * 2
    assert seeds([found("step0", "base", seed=1), found("step1", seed=1)]) == [(2, "added")] * 2
    assert seeds(["seed-1/step1", "seed-2/step1"]) == [(2, "added"), (3, "added")]
    assert seeds([found("step2", "b"), "step3"]) == [(0, "copy"), (0, "added")]  # the same run
    assert [p.seed for p in placed(["seed-0/step1", "seed-1/step1", "x/step2"]).added] == [0, 1, 2]


STAGES = {
    "stage1-step150-tokens1B": (150, 10**9),
    "stage1-step9000-tokens38B": (9000, 38 * 10**9),
    "stage2-ingredient3-step1000-tokens5B": (10_000, 43 * 10**9),
    "stage2-ingredient3-step11000-tokens47B": (20_000, 85 * 10**9),
}


@pytest.mark.parametrize("form", ["olmo/{}", "{}/model.pt", "olmo/{}.npy", "lab/olmo@{}"])
def test_a_stage_that_restarts_its_count_comes_after_the_one_before(form):
    names = [form.format(name) for name in STAGES]
    together = placed(names[::-1])
    assert [(p.moment.step, p.moment.tokens) for p in together.added] == list(STAGES.values())
    assert "go on from step 9,000" in together.notes[0]
    stored = []
    for name in names:
        into = Destination(MODEL, "step" if stored else None, {0: StoredRun(stored)})
        [each] = placed([name], into, key="k", open=True).added
        stored.append(checkpoint(each.moment.step, name, each.moment.tokens))
    assert [(c.step, c.tokens) for c in stored] == list(STAGES.values())
    late = placed([form.format("stage1-step15000-tokens63B")], into, key="k")
    assert "after a later stage" in late.notes[0]


def test_a_stage_that_counts_on_and_a_setting_named_stage_keep_their_steps():
    assert [s for _, s in steps(placed(["stage1-step-40", "stage2-step-80"]))] == [40, 80]
    assert [s for _, s in steps(placed(["zero_stage2/step40", "zero_stage3/step20"]))] == [20, 40]


_NAMES = st.from_regex(r"([ab]/|seed[01]/)?(step|epoch|model_|best)[0-3]?\.pt", fullmatch=True)


@given(st.dictionaries(_NAMES, st.sampled_from("uvwxyz"), min_size=1), st.booleans())
def test_every_checkpoint_is_accounted_for_and_no_step_is_taken_twice(weights, is_open):
    placement = placed([found(name, each) for name, each in weights.items()], open=is_open)
    assert sorted(p.name for p in placement.checkpoints) == sorted(weights)
    places = [(p.seed, p.moment.step) for p in placement.added]
    assert len(set(places)) == len(places) > 0
    kept = {(p.seed, weights[p.name]) for p in placement.added}
    for each in placement.checkpoints:
        assert each.notes if each.outcome == "skipped" else (each.seed, weights[each.name]) in kept
