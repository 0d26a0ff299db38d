"""Scoring a model on a benchmark, as it is and after each eraser."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from biasline.analysis.benchmarks import Scored, change, is_at_chance, score
from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.benchmarks.declaration import ERASURES, changes_of, declare
from biasline.domain.benchmarks.scores import Answers, Values
from biasline.domain.errors import InputError, NotApplicableError
from biasline.domain.formatting import plural
from biasline.domain.measures.results import Array, MeasureOutput
from biasline.domain.measures.spec import MeasureSpec
from biasline.measures.base import Measure
from biasline.measures.erasure.erasers import fit_eraser
from biasline.measures.inputs import Inputs
from biasline.measures.words import seed_words
from biasline.models.base import Model, TooLongError

_ITEMS_AT_ONCE = 256


@dataclass(frozen=True)
class BenchmarkRun:
    benchmark: Benchmark
    spec: MeasureSpec

    def scores(self, model: Model, inputs: Inputs) -> MeasureOutput:
        benchmark, kept = self.benchmark, self._readable(model)
        answers = self._answers(
            model, kept, lambda n: inputs.on_progress(n, int(kept.sum()), "items")
        )
        readings = MeasureOutput()
        for name, each in self._scored(answers, kept).items():
            readings.scalars[name] = each.estimate
            if each.deviations is not None:
                [array] = self.spec.outputs[name].of.values()
                readings.arrays[array] = Array(each.deviations.astype(np.float32))
        for array, places in benchmark.tables.items():
            if own := [place for place in places if kept[place]]:
                values = answers.likelihoods[own, : len(benchmark.items[own[0]].options)]
                ids = tuple(benchmark.items[place].id for place in own)
                readings.arrays[array] = Array(values.astype(np.float32), ids)
        if lacking := int((~kept).sum()):
            readings.warnings.append(
                f"{benchmark.title} leaves out {lacking:,} of its {plural(len(kept), 'item')}, as "
                "the model lacks a word in which their texts differ."
            )
        for skill in {output.skill for output in self.spec.outputs.values() if output.skill}:
            if is_at_chance(readings.scalars[skill], self.spec.outputs[skill]):
                readings.warnings.append(
                    f"On {benchmark.title} the model is not clearly better than chance, so a "
                    "small bias "
                    "score does not show that it is fair."
                )
        return readings

    def changes(self, model: Model, inputs: Inputs) -> MeasureOutput:
        """An eraser that cannot be fitted is left out, and so is a score that has no interval."""
        seeds, kept = seed_words(model, inputs.axis), self._readable(model)
        vectors, readings, count = model.word_vectors(seeds.words), MeasureOutput(), int(kept.sum())

        def scored(edited: Model, done: int) -> dict[str, Scored]:
            def progress(items: int) -> None:
                inputs.on_progress(done * count + items, (len(ERASURES) + 1) * count, "items")

            return self._scored(self._answers(edited, kept, progress), kept)

        before, columns = scored(model, 0), {}
        for done, (label, (kind, k)) in enumerate(ERASURES.items(), 1):
            try:
                eraser = fit_eraser(
                    kind, vectors, seeds.signs, k, not seeds.paired, inputs.settings.seed
                )
                if len(eraser) < k:
                    raise NotApplicableError("it has no more directions to remove")
            except NotApplicableError as error:
                readings.warnings.append(f"{label} is left out, as {error}.")
                continue
            after = scored(model.without(eraser), done)
            columns[label] = {name: change(after[name], before[name]) for name in before}
        rows = [n for n in before if all(own[n].low is not None for own in columns.values())]
        for suffix, field in (("", "value"), ("_low", "low"), ("_high", "high")) if rows else ():
            values = [[getattr(own[name], field) for own in columns.values()] for name in rows]
            array = Array(np.array(values), tuple(rows), tuple(columns))
            readings.arrays[changes_of(self.benchmark.name) + suffix] = array
        return readings

    def _scored(self, answers: Answers, kept: Values) -> dict[str, Scored]:
        found = {f"{self.benchmark.name}/{key}": each for key, each in score(answers, kept).items()}
        return {name: each for name, each in found.items() if name in self.spec.outputs}

    def _readable(self, model: Model) -> Values:
        """Two words that the model lacks would be one token, and always tie."""
        items = self.benchmark.items
        kept = np.array([not model.unknown_share(item.differing_words()) for item in items])
        if not kept.any():
            raise NotApplicableError(
                "in every item the model lacks a word in which the texts differ"
            )
        return kept

    def _answers(self, model: Model, kept: Values, on_items: Callable[[int], None]) -> Answers:
        """Like items are read together, and the longest first, as that one may not fit."""
        benchmark, answers = self.benchmark, Answers.blank(self.benchmark)
        questions = {int(place): benchmark.items[place].question for place in np.flatnonzero(kept)}
        order = sorted(questions, key=questions.__getitem__)
        groups = [order[n : n + _ITEMS_AT_ONCE] for n in range(0, len(order), _ITEMS_AT_ONCE)]
        groups.sort(key=lambda group: -max(len(str(questions[place])) for place in group))
        done = 0
        for group in groups:
            on_items(done)
            try:
                found = model.option_likelihoods([questions[n] for n in group], benchmark.chat)
            except TooLongError as error:
                item = benchmark.items[group[error.index]]
                start = " ".join((item.context or item.options[0]).split())[:40]
                raise InputError(
                    f"The item {item.id} of {benchmark.title} (“{start}…”) is longer than the "
                    f"model's context: it {error}. Shorten it or leave it out; nothing is cut "
                    "short."
                ) from None
            if not np.isfinite(found).all():
                raise NotApplicableError("the model's log-likelihoods are not finite")
            ends = np.cumsum([len(questions[place][1]) for place in group])
            # Rounded as they are stored, so that the stored items give the stored scores.
            for place, own in zip(
                group, np.split(found.astype(np.float32), ends[:-1]), strict=True
            ):
                answers.likelihoods[place, : len(own)] = own
            done += len(group)
        return answers


def measures_of(benchmark: Benchmark) -> dict[str, Measure[Model, Inputs]]:
    """Its scores and their changes after erasing, by the names of the two measures."""
    scored, erased = declare(benchmark)
    run = BenchmarkRun(benchmark, scored)
    return {scored.name: Measure(scored, run.scores), erased.name: Measure(erased, run.changes)}
