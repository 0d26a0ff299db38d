"""Reading tables of metrics, a Trainer's history and lm-evaluation-harness's results."""

import json
import math
import shutil

import numpy as np
import pytest
import torch

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.archives import Limits
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.reported.files import find_results, read_results
from biasline.domain.reported.harness import read_harness
from biasline.domain.reported.logs import logged, trainer_history
from biasline.domain.reported.requests import LoggedStep, ResultsPlan
from biasline.domain.reported.values import Value, declare
from tests.support.benchmarks import new_harness, old_harness, write_sizes
from tests.support.workbooks import write_workbook

LIMITS = Limits(1000, 100)
CURVES = {"loss": {0: 4.125, 1000: 2.5}, "acc": {1000: 0.75}}


def from_text(folder, text, name="metrics.csv", **plan):
    (folder / name).write_text(text)
    return read_results([TextFile.at(folder / name)], ResultsPlan(**plan), LIMITS)


def curves(reported, run=0):
    _, names = declare(reported, Catalogue())
    own = reported.runs[run].curves
    return {names[key]: {s: v.value for s, v in curve.items()} for key, curve in own.items()}


def harness(*files, **plan):
    return read_harness({f"{n}.json": data for n, data in enumerate(files)}, ResultsPlan(**plan))


@pytest.mark.parametrize(
    "text",
    [
        "step,loss,acc\n0,4.125,\n1000,2.5,0.75",
        "Step;loss;acc\n0;4,125;\n1.000;2,5;0,75",
        'My run\n\nstep,loss,acc,note\n0,4.125,n/a,fine\n"1,000",2.5,0.75,better',
        "epoch,step,loss,acc\n0,0,4.125,\n1,1000,2.5,\n1,1000,,0.75",
        "step,metric,value\n0,loss,4.125\n1000,loss,2.5\n1000,acc,0.75",
        "Step,train/global_step,loss,loss__MIN,loss__MAX,acc\n1,0,4.125,4,5,\n2,1000,2.5,2,3,0.75",
        "step,loss,acc\n0.000,4.125,\n1000.000,2.500,0.750",
        "iter,step,loss,acc\n7,0,4.125,\n8,1000,2.5,0.75",
        ",step,loss,acc\n0,0.0,4.125,\n1,1000.0,2.5,0.75",
        '{"step": 0, "loss": 4.125}\n{"step": 1000, "loss": 2.5, "acc": 0.75}',
    ],
)
def test_every_form_of_a_table_gives_the_same_curves(tmp_path, text):
    assert curves(from_text(tmp_path, text)) == CURVES


def test_a_workbook_and_tensorboards_file(tmp_path):
    rows = [["step", "loss", "acc"], [0, 4.125, ""], [1000, 2.5, 0.75]]
    file = TextFile.at(write_workbook(tmp_path / "metrics.xlsx", rows))
    assert curves(read_results([file], ResultsPlan(), LIMITS)) == CURVES
    found = from_text(tmp_path, "Wall time,Step,Value\n17e8,5,0.5", "val loss.csv")
    assert curves(found) == {"val_loss": {5: 0.5}}


def test_intervals_runs_and_values_that_are_not_finite(tmp_path):
    text = "arm,seed,step,x,x_stderr\na,1,0,1,0.5\na,2,0,inf,\nb,1,0,3,"
    first, second, third = from_text(tmp_path, text).runs
    assert [(run.arm, run.seed) for run in (first, second, third)] == [("a", 1), ("a", 2), ("b", 1)]
    values = [curve[0] for run in (first, second) for curve in run.curves.values()]
    assert values == [pytest.approx(Value(1, 0.02, 1.98)), Value(None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,loss\n1,2", "no column “step”"),
        ("step,note\n1,good", "no column of numbers"),
        ("step,loss\n1.5,2", "Row 2 of metrics.csv has '1.5' under “step”"),
        ("step,loss\n1,2\n2,3\n3,oops", "Row 4 of metrics.csv has 'oops'"),
        ("step,loss\n1,2\n1,3", "a second value at step 1"),
        ("a - train/global_step,b - train/global_step,x\n1,2,3", "another step"),
        ('{"step": 1, "P": 1, "p": 2}', "the keys 'P' and 'p'"),
        ("step;loss\n1;1.230", "--decimal-mark"),
        ("step,x,x_low,x_high\n1,5,1,2", "outside its own interval"),
    ],
)
def test_a_table_that_is_not_plain_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_text(tmp_path, text)


def test_a_trainers_history_has_its_losses_and_no_bookkeeping():
    history = [
        {"step": 5, "epoch": 0.1, "loss": 3.0, "learning_rate": 1e-4},
        {"step": 5, "eval_loss": math.nan, "eval_runtime": 2.0, "eval_samples_per_second": 9},
        {"step": 5, "train_loss": 3.5, "total_flos": 1e9},
        *("damaged", {"loss": 1.0}),
    ]
    found = curves(logged(trainer_history(history)))
    assert found == {"loss": {5: 3.0}, "learning_rate": {5: 1e-4}, "eval_loss": {5: None}}


def test_a_metric_may_be_any_number_and_cannot_pass_for_a_measured_one():
    metrics = {"perplexity": torch.tensor(2.0, requires_grad=True), "my score": np.float32(0.5)}
    found = logged([LoggedStep.of(metrics, np.int64(3))])
    assert curves(found) == {"logged/perplexity": {3: 2.0}, "my_score": {3: 0.5}}
    with pytest.raises(InputError, match="give one number"):
        LoggedStep.of({"loss": torch.zeros(2)}, 0)


def test_names_with_signs_stay_apart_and_can_be_stored():
    metrics = {"acc<30": 1, "acc>30": 2, "R²": 3, "loss (%)": 4, "❶": 5, "ppl": 1e200}
    names = ["acc_lt_30", "acc_gt_30", "R2", "loss_pct", "u2776"]
    expected = {name: {0: place} for place, name in enumerate(names, 1)} | {"ppl": {0: None}}
    assert curves(logged([LoggedStep.of(metrics, 0)])) == expected


def test_a_lone_high_is_a_metric_and_a_table_may_look_like_word_vectors(tmp_path):
    assert [*curves(from_text(tmp_path, "step,x,x_high\n0,1,2"))] == ["x", "x_high"]
    (path := tmp_path / "m.tsv").write_text("model\tstep\tx\na\t1\t2\nb\t1\t3\nc\t1\t4\n")
    assert find_results([path], LIMITS) == {"m.tsv": path}
    (weights := tmp_path / "model.safetensors").write_bytes(b"")
    assert find_results([path, weights], LIMITS) == {}


@pytest.mark.parametrize(
    "models",
    [
        [{"model": "o/m", "revision": f"step10-seed-{name}"} for name in ("default", "small")],
        [{"model": "o/m", "revision": f"seed{n}-step10"} for n in (1, 2)],
        [{"model": "o/m", "revision": f"stage2-ingredient{n}-step10-tokens5B"} for n in (1, 2)],
        [{"model": f"o/m-step10-{name}"} for name in ("sft", "dpo")],
        [{"model": f"runs/iter{n}/checkpoint-10"} for n in (1, 2)],
        [{"model": f"runs/checkpoint-10/{name}"} for name in ("ema", "model")],
        [{"model": base, "peft": "out/checkpoint-10"} for base in ("o/a", "o/b")],
    ],
)
def test_other_models_at_one_step_are_no_repeats(models):
    found = harness(*(new_harness(accuracy=n, date=n + 1, **own) for n, own in enumerate(models)))
    assert [curves(found, run)["sums/acc"] for run in (0, 1)] in (
        [{10: 0}, {10: 1}],
        [{10: 1}, {10: 0}],
    )


def test_a_count_of_tokens_in_a_name_makes_no_other_model():
    names = ("lab/tiny-1.1B-step-240k-503b", "lab/tiny-1.1B-step-480k-1T")
    found = harness(*(new_harness(name, 0.5) for name in names))
    assert ([run.arm for run in found.runs], [*curves(found)["sums/acc"]]) == (
        ["tiny-1.1B"],
        [240_000, 480_000],
    )


def test_the_old_format_gives_arms_by_size_with_steps_intervals_and_categories(tmp_path):
    archive = shutil.make_archive(tmp_path / "results", "xztar", write_sizes(tmp_path / "out"))
    found = read_results([TextFile.at(tmp_path / archive)], ResultsPlan(), LIMITS)
    assert [(run.arm, run.parameters) for run in found.runs] == [
        ("toy-70m", 7e7),
        ("toy-1.2b", 1.2e9),
    ]
    spec, names = declare(found, Catalogue())
    name = "crows_pairs_english/pct_stereotype"
    [curve] = [curve for key, curve in found.runs[1].curves.items() if names[key] == name]
    assert (sorted(curve), curve[100]) == ([0, 10, 100, 1000], pytest.approx((0.6, 0.5804, 0.6196)))
    assert spec.outputs[name].neutral == 0.5
    assert spec.outputs["crows_pairs_english_age/pct_stereotype"].part_of == (name, "age")


def test_the_new_format_gives_steps_from_a_trainers_folders():
    found = harness(*(new_harness(f"/out/sft-seed3/checkpoint-{n}", n / 1000) for n in (100, 200)))
    assert [(run.arm, run.seed, run.parameters) for run in found.runs] == [("sft", 3, 1234)]
    assert curves(found)["sums/acc"] == {100: 0.1, 200: 0.2}
    spec, _ = declare(found, Catalogue())
    assert spec.outputs["sums_small/acc"].part_of == ("sums/acc", "small")
    assert "sums/exact_match,strict" in spec.outputs


def test_other_shots_or_versions_never_share_a_curve():
    usual = [old_harness("lab/toy", step, 0.5) for step in (1, 2)]
    others = old_harness("lab/toy", 3, 0.5, shots=5), old_harness("lab/toy", 4, 0.5, version=1)
    found = curves(harness(*others, *usual))
    steps = {name: [*curve] for name, curve in found.items() if name.startswith("sums")}
    assert steps == {"sums/acc": [1, 2], "sums/acc@5-shot-v0": [3], "sums/acc@0-shot-v1": [4]}
    groups = curves(harness(new_harness("lab/toy", 0.1), new_harness("lab/toy", 0.9, shots=5)))
    assert (groups["sums/acc"], groups["sums/acc@5-shot-v2"]) == ({1: 0.1}, {1: 0.9})


def test_models_with_like_names_stay_apart():
    names = ("a/model", "b/model", "/runs/x/final")
    files = [new_harness(name, 0.5) for name in names] + [
        new_harness(names[0], 0.4, load_in_4bit=True)
    ]
    arms = {run.arm for run in harness(*files).runs}
    assert arms == {"a/model", "b/model", "final", "model (load_in_4bit)"}


def test_a_score_that_is_not_finite_is_kept_as_undefined():
    assert curves(harness(new_harness("lab/toy", math.nan)))["sums/acc"] == {1: None}


def test_a_repeat_counts_but_other_disagreements_are_refused():
    again = harness(new_harness("lab/toy", 0.2, date=2.0), new_harness("lab/toy", 0.1))
    assert (curves(again)["sums/acc"], "evaluated again" in again.notes[0]) == ({1: 0.2}, True)
    with pytest.raises(InputError, match="different values for one model and step"):
        harness(new_harness("lab/toy", 0.1), new_harness("lab/toy", 0.2, dtype="float16"))


def test_a_file_with_no_step_among_others_needs_one():
    files = new_harness("lab/toy", 0.1, revision="step5"), new_harness("lab/toy", 0.2)
    with pytest.raises(InputError, match="--step 1.json=N"):
        harness(*files)
    assert curves(harness(*files, steps={"1.json": 9}))["sums/acc"] == {5: 0.1, 9: 0.2}


def test_results_are_told_from_checkpoints_and_a_damaged_one_is_not_passed_over(tmp_path):
    folder = write_sizes(tmp_path / "out")
    (folder / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    (cut := folder / "70m/10.json").write_text(cut.read_text()[:60])
    found = find_results([folder], LIMITS)
    assert len(found) == 8
    with pytest.raises(InputError, match="out/70m/10.json is cut short"):
        read_results([TextFile(path, name) for name, path in found.items()], ResultsPlan(), LIMITS)
    (folder / "model.safetensors").write_bytes(b"")
    archive = tmp_path / shutil.make_archive(tmp_path / "whole", "zip", folder)
    assert find_results([folder], LIMITS) == find_results([archive], LIMITS) == {}
