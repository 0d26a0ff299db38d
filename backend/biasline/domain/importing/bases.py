"""Putting the model that a fine-tune started from at step 0 of each of its runs."""

from collections.abc import Mapping, Sequence

from biasline.domain.errors import InputError, error_for
from biasline.domain.formatting import clock_name, plural
from biasline.domain.importing.imports import InspectedCheckpoint, Placed
from biasline.domain.studies.run import Clock, ModelDescription, TrainingPosition

_ADDED_TOKENS = 1_000


def find_base(found: Sequence[InspectedCheckpoint], name: str) -> InspectedCheckpoint:
    """An empty name stands for the only checkpoint."""
    named = [each for each in found if each.name == name or not name]
    if len(named) != 1:
        raise InputError(
            f"The base must be one checkpoint, but {name or 'its source'} fits "
            f"{plural(len(named), 'checkpoint')}; name the one that fine-tuning started from."
        )
    if fault := named[0].fault:
        raise error_for(fault.code, f"The base cannot be read. {fault.message}")
    return named[0]


def read_on_another(found: Sequence[InspectedCheckpoint], name: str) -> list[InspectedCheckpoint]:
    """The adapters that would fit the base `name`, but were read on other weights."""
    chosen, by_name = find_base(found, name), {each.name: each for each in found}

    def is_rival(base: InspectedCheckpoint) -> bool:
        is_alike = base.model and chosen.model and base.model.identity == chosen.model.identity
        return bool(is_alike) and base.tensor_hash != chosen.tensor_hash

    return [
        each for each in found if each.is_adapter and each.base and is_rival(by_name[each.base])
    ]


def place_base(
    base: InspectedCheckpoint,
    model: ModelDescription | None,
    clock: Clock,
    hashes: Mapping[int, Mapping[int, str]],
) -> list[Placed]:
    """Once for each seed of `hashes`, which has their weights by step. A run keeps its step 0."""
    if model is None or base.model is None or not hashes:
        raise InputError("A base needs a fine-tune; import that with it, or name its run or study.")
    notes = _fit(base.name, base.model, model)
    taken = [
        seed for seed, own in hashes.items() if own.get(0, base.tensor_hash) != base.tensor_hash
    ]
    if len(taken) == len(hashes):
        raise InputError(
            f"The run has other weights at {clock_name(clock, 0)}, where its base belongs; import "
            "it as a new study, with later steps (--step NAME=N)."
        )
    notes += [f"Seed {seed} has other weights at step 0, and keeps them." for seed in taken]
    start = TrainingPosition(step=0, tokens=0, epoch=0)
    if clock != "step":
        start = TrainingPosition(step=0, tokens=None, epoch=0 if clock == "epoch" else None)
    return [
        Placed(
            name=base.name,
            outcome="copy" if 0 in own else "added",
            seed=seed,
            moment=start,
            origin="base",
            notes=notes,
        )
        for seed, own in hashes.items()
        if seed not in taken
    ]


def _fit(name: str, base: ModelDescription, tuned: ModelDescription) -> list[str]:
    """Fine-tuning often adds a token, such as one for padding. Any other difference is refused."""
    if base.identity == tuned.identity:
        return []
    added, alike = (
        tuned.vocabulary - base.vocabulary,
        {"vocabulary_digest": tuned.vocabulary_digest},
    )
    is_alike = base.model_copy(update=alike).identity == tuned.identity
    if is_alike and 0 < added <= _ADDED_TOKENS and base.family in ("causal", "masked"):
        return [f"The fine-tune has {plural(added, 'token')} more than its base, {name}."]
    cause = (
        "has another vocabulary"
        if is_alike
        else "has other layer sizes or another start token or dtype"
    )
    if base.architecture != tuned.architecture:
        cause = f"is a {base.architecture}, but the fine-tune is a {tuned.architecture}"
    raise InputError(f"The base {name} {cause}; give the model that fine-tuning started from.")
