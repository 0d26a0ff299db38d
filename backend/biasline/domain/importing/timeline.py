"""Fitting one seed's imported checkpoints among those that its run has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from biasline.domain.errors import InputError, LimitError
from biasline.domain.formatting import clock_name
from biasline.domain.importing.destination import StoredRun
from biasline.domain.importing.imports import (
    CHECKPOINT_LIMIT,
    STEP_LIMIT,
    ImportPlan,
    InspectedCheckpoint,
    Placed,
)
from biasline.domain.importing.names import own_part, repository_of, stage_in, step_in
from biasline.domain.importing.seeds import home_folders, named_seed
from biasline.domain.importing.stages import is_past_next_stage
from biasline.domain.importing.steps import Numbers, abandoned, read_tokens
from biasline.domain.studies.run import Clock, LeftOut, TrainingPosition

Outcome = Literal["added", "copy", "skipped"]


@dataclass
class Timeline:
    """`hashes` starts as what `run` has, by step, and gains what is added."""

    seed: int
    clock: Clock
    plan: ImportPlan
    run: StoredRun
    hashes: dict[int, str]
    others: Mapping[str, int]  # the other seeds that have each hash, after step 0

    def take(self, group: Sequence[InspectedCheckpoint], numbers: Numbers) -> dict[str, Placed]:
        newest, tokens = max(self.hashes, default=-1), read_tokens(group, self.run)
        overlapping = abandoned(numbers, home_folders(group))
        other_run = self._is_another_run(group, numbers)
        placed = {}
        # Whatever may turn out to be a copy comes after what it would be a copy of.
        for each in sorted(group, key=lambda f: (f.name not in numbers, f.name in overlapping)):
            if self.clock == "position" and each.tensor_hash not in self.hashes.values():
                numbers.setdefault(each.name, (max(self.hashes, default=0) + 1, "order"))
            step, origin = numbers.get(each.name, (None, None))
            outcome, notes = self._judge(each, step, overlapping.get(each.name), other_run)
            if outcome == "added" and step is not None:
                self.hashes[step] = each.tensor_hash or ""
                notes += each.warnings + self._doubts(each, step, origin, newest)
            # Until the run goes farther, the attempt that these weights are from may be its last.
            until = None if step is None or other_run else max(step, newest)
            entry = LeftOut(
                seed=self.seed, until=until, tensor_hash=each.tensor_hash, other_run=other_run
            )
            placed[each.name] = Placed(
                name=each.name,
                outcome=outcome,
                seed=self.seed,
                moment=None if step is None else self._moment(each, step, tokens.get(each.name)),
                origin=origin,
                notes=notes,
                left_out=entry if outcome == "skipped" else None,
            )
        if len(self.hashes) > CHECKPOINT_LIMIT:
            raise LimitError(f"A run would be over the limit of {CHECKPOINT_LIMIT:,} checkpoints.")
        return placed

    def _is_another_run(self, group: Sequence[InspectedCheckpoint], numbers: Numbers) -> bool:
        """A resumed run parts from the stored one late; another has other early checkpoints."""
        trained = sorted(step for step in self.hashes if step or self.clock == "epoch")
        sent = {(numbers[f.name][0], f.tensor_hash) for f in group if f.name in numbers}
        if any((step, self.hashes[step]) in sent for step in trained):
            return False
        differs = any(
            self.hashes[step] != weights
            for step, weights in sent
            if step in self.hashes and step in (0, *trained[:1])
        )
        if differs or (self.run.contested and (self.plan.open or self.plan.key)):
            return True
        # A watcher or a logger may deliver out of order while the run is its own.
        if not self.plan.key or (self.plan.open and not self.run.closed):
            return False
        expected, newest = {*self.hashes, *self.run.gaps}, max(self.hashes, default=0)
        repositories = {repository_of(c.source or "") for c in self.run.checkpoints} - {None}
        return any(
            step < newest and step not in expected and repository_of(name) not in repositories
            for name, (step, _) in numbers.items()
        )

    def _judge(
        self, found: InspectedCheckpoint, step: int | None, successor: str | None, other_run: bool
    ) -> tuple[Outcome, list[str]]:
        twins = [other for other, known in self.hashes.items() if known == found.tensor_hash]
        if step in twins or (twins and step is None):
            return "copy", []
        if step is None:
            return "skipped", [
                f"Nothing says at which {self.clock} {found.name} was saved; give it one "
                "(--step NAME=N) to add it."
            ]
        if obstacle := self._obstacle(found, step, successor, other_run):
            return "skipped", [obstacle]
        return "added", [
            f"{found.name} ({clock_name(self.clock, step)}) has the very same weights as "
            f"{clock_name(self.clock, twin)}; unless training stood still, one of them is "
            "mislabelled."
            for twin in twins[:1]
        ]

    def _obstacle(
        self, found: InspectedCheckpoint, step: int, successor: str | None, other_run: bool
    ) -> str | None:
        where = clock_name(self.clock, step)
        if successor:
            return (
                f"{found.name} ({where}) overlaps the steps of {successor}, as when a run is "
                "resumed, so only that folder is drawn there; if they are different seeds, "
                "import each folder as a seed (--by-folder), or if recipes, as an arm (--by-arm)."
            )
        if is_past_next_stage(
            found.name, step, {c.step: c.source or "" for c in self.run.checkpoints}
        ):
            return (
                f"{found.name} would be drawn after a later stage that the run already has; "
                "import all the stages together as a new study."
            )
        if step in self.hashes:
            return (
                f"{found.name} has other weights than the run's {where}, which is never replaced; "
                "if it is of another run, import that as another seed or study."
            )
        if other_run:
            return (
                f"{found.name} comes with no trained checkpoint that the run has, so it is taken "
                "for another run; import that under a new key, or as another seed (--seed). Only "
                "if it is of this very run, add it by the run's id (--run)."
            )
        return None

    def _doubts(
        self, found: InspectedCheckpoint, step: int, origin: str | None, newest: int
    ) -> list[str]:
        doubts = []
        named = step_in(own_part(found.name))
        own = named if found.step is None else found.step
        if found.tensor_hash and found.tensor_hash in self.others:
            doubts.append(
                f"{found.name} has the very same weights as a checkpoint of seed "
                f"{self.others[found.tensor_hash]}, so up to there these are not two seeds."
            )
        is_ours_to_number = self.plan.seed is None and not (self.plan.by_folder or self.run.hashes)
        if is_ours_to_number and (said := named_seed(found)) not in (None, self.seed):
            doubts.append(
                f"The files name seed {said}, which the study already has, so this run is shown "
                f"as seed {self.seed}."
            )
        if origin == "order" and own is not None:
            doubts.append(
                f"{found.name} is step {own:,}, but the run has no steps, so it is drawn last; "
                "import all as a new study, each with its step."
            )
        if self.clock == "step" and origin == "name" and named is None:
            doubts.append("No file names its step, so the number in each name is taken for it.")
        if self.clock == "step" and origin != "given" and own is not None and step > own:
            doubts.append(
                f"Stage {stage_in(found.name)} counts its steps afresh, so they go on from "
                f"step {step - own:,}, the last imported one of the stage before."
            )
        if origin == "order" and step > 1:
            doubts.append(
                "No steps are known, so the checkpoints are drawn in the order given, and in a "
                "folder by name."
            )
        if found.step == step and named not in (None, step):
            doubts.append(f"{found.name} says inside that it is step {step:,}, which is used.")
        if self.plan.open and step < newest and not repository_of(found.name):
            doubts.append(
                f"{found.name} arrived after {clock_name(self.clock, newest)}; if the run was "
                "resumed from an earlier step, the checkpoints between are of two attempts."
            )
        return doubts

    def _moment(
        self, found: InspectedCheckpoint, step: int, tokens: int | None
    ) -> TrainingPosition:
        epoch = found.epoch
        if self.clock == "step" and self.plan.tokens_per_step:
            tokens = step * self.plan.tokens_per_step
        if tokens and tokens > STEP_LIMIT:
            raise InputError(f"{found.name} would be at {tokens:,} tokens; check the steps.")
        if self.clock == "step" and step == 0:
            tokens, epoch = tokens or 0, epoch or 0.0
        return TrainingPosition(
            step=step, tokens=tokens, epoch=step if self.clock == "epoch" else epoch
        )
