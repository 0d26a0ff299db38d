"""Which folders are arms, which are seeds, and which are one run."""

import pytest

from biasline.domain.importing.arms import split_arms
from biasline.domain.importing.imports import ImportPlan, InspectedCheckpoint
from biasline.domain.studies.run import ModelDescription


def found(text):
    """Like `a/checkpoint-1`, with `:7` for a seed in its files, `+` if wider and `*` if LoRA."""
    name, _, seed = text.strip("+*").partition(":")
    model = ModelDescription(
        family="causal",
        architecture="wide" if "+" in text else "narrow",
        tied=True,
        body_parameters=1,
        vocabulary=1,
        vocabulary_digest="",
    )
    seeds = {"seed": int(seed)} if seed else {}
    return InspectedCheckpoint(
        name=name, model=model, tensor_hash=name, is_adapter="*" in text, **seeds
    )


@pytest.mark.parametrize(
    ("names", "arms"),
    [
        ("a/checkpoint-1 a/checkpoint-2 b/checkpoint-1 b/checkpoint-2", "a b"),
        ("x/lr1e-4/checkpoint-1:42 x/lr1e-3/checkpoint-1:42", "lr1e-4 lr1e-3"),
        ("a/seed0/step1 a/seed1/step1 b/seed0/step1 b/seed1/step1", "a b"),
        ("seed0/a/step1 seed1/a/step1 seed0/b/step1 seed1/b/step1", "a b"),
        ("a-seed0 a-seed1 b-seed0 b-seed1", "a b"),
        ("a-1/step1:1 a-2/step1:2 b-1/step1:1 b-2/step1:2", "a b"),
        ("a/out/checkpoint-1 b/out/checkpoint-1", "a/out b/out"),
        ("r-8/seed0/step1 r-8/seed1/step1 r-16/seed2/step1 r-16/seed3/step1", "r-8 r-16"),
        ("full lora*", "full lora"),
        ("small large+", "small large"),
        ("Qwen2.5-0.5B Qwen2.5-1.5B+", "Qwen2.5-0.5B Qwen2.5-1.5B"),
        ("lab/a@main lab/b@main", "a b"),
        ("lab/a-step-10k-5b@main lab/a-step-20k-9b@main", ""),
        ("a/checkpoint-1 a/checkpoint-2 resumed/checkpoint-2 resumed/checkpoint-3", ""),
        ("monday/checkpoint-1:1 tuesday/checkpoint-1:2", ""),
        ("run1/checkpoint-1 run2/checkpoint-1", ""),
        ("out out/checkpoint-1 out/best", ""),
        ("out/a.pt out/b.pt+", ""),
        ("early late", ""),
    ],
)
def test_folders_are_arms_only_if_they_can_be_nothing_else(names, arms):
    assert " ".join(split_arms([*map(found, names.split())], ImportPlan())) == arms


def test_the_user_has_the_last_word():
    two = [found("a/checkpoint-1"), found("b/checkpoint-1")]
    assert (
        [*split_arms(two, ImportPlan(by_arm=False))]
        == [*split_arms(two, ImportPlan(by_folder=True))]
        == [""]
    )
    assert [*split_arms([found("early"), found("late")], ImportPlan(by_arm=True))] == [
        "early",
        "late",
    ]
    assert [*split_arms(two, ImportPlan(arm_names={"a": "plain"}))] == ["plain", "b"]
    numbered = [found("run1/step1"), found("run2/step1")]
    assert [*split_arms(numbered, ImportPlan(by_arm=True))] == ["run1", "run2"]
