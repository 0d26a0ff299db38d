"""Importing from the hub, a revision at a time, so that measuring starts while the rest
download."""

import secrets
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from biasline.cli.import_loop import ImportLoop
from biasline.cli.output import bars, err
from biasline.domain.errors import InputError, NotFoundError, ThrottledError
from biasline.domain.formatting import file_size, listing, plural
from biasline.domain.importing.arms import arm_names, recipe_of
from biasline.domain.importing.imports import ImportPlan
from biasline.domain.importing.names import series_of
from biasline.domain.importing.series import in_order, log_spaced, steps_by_label
from biasline.domain.schema import Schema, digest
from biasline.domain.settings import load_settings
from biasline.domain.studies.requests import NAME_LIMIT
from biasline.domain.studies.run import ACTIVE
from biasline.models.checkpoints.hub import Hub, Revision

_HELD = 3
"""The most checkpoints of a run that have their weights at once, where those are dropped."""


class _Progress(Schema):
    """Kept until an import is complete, so that the same command carries on."""

    study: str | None = None
    runs: dict[str, str] = {}  # by repository


class HubImport:
    """Each repository is one run. Several are an arm each, unless they differ only in a seed."""

    def __init__(
        self, loop: ImportLoop, sources: Sequence[str], count: int | None, base: str | None
    ) -> None:
        self.loop, self.hub, self.first = loop, Hub(), loop.sender
        self.client, self.plan = loop.sender.client, loop.sender.plan
        with bars() as progress:
            listed = (
                self.hub.revisions(s, lambda stage: progress.show(stage, 0, None)) for s in sources
            )
            self.revisions = {each.label: each for own in listed for each in own}
        self.steps = steps_by_label(self.plan.steps, [*self.revisions])
        series: dict[str, list[str]] = defaultdict(list)
        is_one_run = self.plan.run or self.plan.by_arm is False
        for label, revision in self.revisions.items():
            name = next(iter(series)) if is_one_run and series else series_of(revision.repository)
            series[name].append(label)
        self.series = {name: in_order(labels, self.steps) for name, labels in series.items()}
        if count:
            self.series = {n: log_spaced(own, self.steps, count) for n, own in self.series.items()}
        self.arms = self._arms()
        self.home = load_settings().home / "imports"
        command: list[Any] = [
            self.client.url,
            self.series,
            self.plan.model_dump(mode="json"),
            self.first.options.as_flags(),
        ]
        texts = (
            self.first.valid,
            self.first.templates,
            self.first.corpus,
            *self.first.given.values(),
        )
        command += [
            base,
            [path and [str(path.resolve()), path.stat().st_mtime_ns] for path in texts],
        ]
        self.record = self.home / f"{digest(command)[:16]}.json"

    def run(self) -> None:
        progress, stored = self._earlier()
        self._say_size(
            [label for own in self.series.values() for label in own if label not in stored]
        )
        runs: list[str] = []
        for repository, labels in self.series.items():
            sender = self.loop.sender = replace(
                self.first, plan=self._plan_for(repository, progress)
            )
            if run := progress.runs.get(repository):
                sender.study, sender.runs = progress.study, [run]
            for label in (each for each in labels if each not in stored):
                self._send(self.revisions[label])
                if sender.runs:
                    known = progress.runs | {repository: sender.runs[0]}
                    progress = _Progress(study=sender.study, runs=known)
                    self.home.mkdir(parents=True, exist_ok=True)
                    self.record.write_text(progress.model_dump_json(), encoding="utf-8")
            self.loop.close(labels)
            runs += sender.runs
        self.record.unlink(missing_ok=True)
        sender.study, sender.runs = progress.study, runs
        if progress.study is None:
            raise InputError(f"None of the {len(self.revisions)} revisions could be imported.")
        self.loop.announce()
        if lacking := [name for name in self.series if name not in progress.runs]:
            raise InputError(
                f"Nothing of {listing(lacking)} was imported; the rest is in the study."
            )

    def _arms(self) -> dict[str, str | None]:
        recipes = {name: recipe_of(name) for name in self.series}
        if len({*recipes.values()}) == 1 and not self.plan.by_arm:
            return dict.fromkeys(recipes, self.plan.arm)
        if self.plan.arm:
            raise InputError(
                f"{listing([*recipes], 3)} are different models, and each becomes an arm; leave "
                "out --arm, or import them one by one."
            )
        names = arm_names({*recipes.values()})
        return {name: names[recipe] for name, recipe in recipes.items()}

    def _plan_for(self, repository: str, progress: _Progress) -> ImportPlan:
        fields: dict[str, Any] = self.plan.model_dump() | {
            "steps": {},
            "by_arm": None,
            "arm": self.arms[repository],
        }
        nowhere = dict.fromkeys(("run", "study", "key"))
        if run := progress.runs.get(repository):
            fields |= nowhere | {"run": run, "arm": None, "seed": None}
        elif progress.study and not self.plan.run:
            fields |= nowhere | {"study": progress.study}
        elif not (self.plan.run or self.plan.study or self.plan.key):
            fields["key"] = secrets.token_hex(8)
        if len({*self.arms.values()}) > 1 and not self.plan.name:
            fields["name"] = listing([*dict.fromkeys(self.arms.values())], 4)[:NAME_LIMIT]
        return ImportPlan.parse(fields)

    def _earlier(self) -> tuple[_Progress, set[str | None]]:
        """How far the same command came, and the revisions that it stored."""
        try:
            progress = _Progress.model_validate_json(self.record.read_bytes())
            runs = (self.client.checkpoints(run).items for run in progress.runs.values())
            stored = {checkpoint.source for own in runs for checkpoint in own}
        except (OSError, ValueError, NotFoundError):
            return _Progress(), set()
        err.print(
            f"Carrying on with {progress.study}, which has {plural(len(stored), 'checkpoint')}."
        )
        return progress, stored

    def _say_size(self, labels: Sequence[str]) -> None:
        if len(labels) < 2:
            return
        total = 0
        with bars() as progress:
            for done, label in enumerate(labels):
                progress.show("Adding up their sizes", done, len(labels))
                try:
                    total += self.hub.size(
                        self.revisions[label], lambda stage: progress.show(stage, 0, None)
                    )
                except InputError as error:  # each one's own fault is heard when its turn comes
                    if isinstance(error, ThrottledError):
                        raise
                    if error.passing:
                        return
        way = " --revisions N takes fewer, and --drop-weights keeps only a few on disk."
        size = f"{file_size(total)} in all" if total else "of a size that the hub does not give"
        is_long = len(labels) > 2 * _HELD and not self.plan.drop_weights
        err.print(f"{len(labels):,} revisions, {size}.{way * is_long}")

    def _send(self, revision: Revision) -> None:
        sender, hub, label = self.loop.sender, self.hub, revision.label
        steps = {label: self.steps[label]} if label in self.steps else {}
        sender.plan = sender.plan.model_copy(update={"steps": steps})
        with ExitStack() as cleanup:
            if self.plan.drop_weights:
                self._await_room()
                self.home.mkdir(parents=True, exist_ok=True)
                hub = replace(
                    hub, cache=Path(cleanup.enter_context(TemporaryDirectory(dir=self.home)))
                )
            try:
                with bars() as progress:
                    files = hub.fetch(revision, lambda stage: progress.show(stage, 0, None))
                self.loop.send(files)
            except InputError as error:
                if len(self.revisions) == 1 or error.passing:
                    raise
                self.loop.skip(label, str(error))

    def _await_room(self) -> None:
        with bars() as progress:
            for run in self.loop.sender.runs:
                while self.client.run(run).status in ACTIVE and self._held(run) >= _HELD:
                    progress.show("Waiting for a worker to measure the earlier ones", 0, None)
                    time.sleep(0.5)

    def _held(self, run: str) -> int:
        return sum(each.has_weights for each in self.client.checkpoints(run).items)
