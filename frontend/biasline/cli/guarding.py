"""`biasline check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biasline.analysis.comparison import ModelIdentity, unlike_models
from biasline.analysis.rules import judge, outcome_of
from biasline.cli.axes import read_axis, study_of
from biasline.cli.sources import is_id
from biasline.cli.terminal import bars, err, out, print_json
from biasline.cli.waiting import wait_for
from biasline.client import Client
from biasline.domain.axes.axis import Axis
from biasline.domain.errors import InputError
from biasline.domain.files.encodings import Encodings
from biasline.domain.importing.options import ReadingOptions
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.rules import Check, CheckedCheckpoint, Rule, RuleSet, load_rules
from biasline.domain.studies.study import BASELINE

if TYPE_CHECKING:
    from biasline.measures.inputs import Inputs
    from biasline.models.base import Model

_STATUS = {"passed": 0, "failed": 1, "undecided": 2}
_MARKS = {"passed": "PASS", "failed": "FAIL", "undecided": "????"}


def guard_of(
    rules: Sequence[str],
    file: Path | None,
    most: Sequence[str],
    least: Sequence[str],
    measures: Sequence[str],
    baseline: str | None,
    encodings: Encodings,
) -> RuleSet:
    texts = [*(load_rules(file, encodings) if file else ()), *rules]
    for flag, side, limits in (("--max", "<=", most), ("--min", ">=", least)):
        for limit in limits:
            if "=" not in limit:
                raise InputError(f"{flag} takes MEASURE=X, like reference_correlation=0.3.")
            texts.append(limit.replace("=", f" {side} ", 1))
    texts += [f"abs({name}) <= baseline" for name in measures]
    return RuleSet.parse({"rules": texts, "baseline": baseline})


def refuse_flags(subject: str, **flags: object) -> None:
    for name, value in flags.items():
        if value is not None and value is not False:
            raise InputError(
                f"--{name.replace('_', '-')} does not apply to {subject}; leave it out."
            )


def check_stored(
    subject: str,
    guard: RuleSet,
    axis: str | None,
    step: int | None,
    save: bool,
    wait: bool,
    encodings: Encodings,
) -> Check:
    if guard.baseline and not is_id(guard.baseline):
        raise InputError("The baseline of a run is a run or a study; give its id.")
    choice = read_axis(axis, encodings)
    with Client() as server:
        client = server.on_axis(choice.key if isinstance(choice, Axis) else choice)
        study = study_of(client, subject)
        if save:
            client.keep_rules(study, guard)
        for key in filter(None, (subject, guard.baseline)) if wait else ():
            wait_for(server, study_of(server, key), forks=[key])
        run = client.run(subject) if subject != study else None
        seed, arm = (run.seed, run.arm) if run else (None, None)
        return client.check(study, guard.rules, guard.baseline, seed, step, arm)


def check_files(
    source: str,
    guard: RuleSet,
    axis: str | None,
    templates: str | None,
    valid: Path | None,
    added: Sequence[str],
    options: ReadingOptions,
    **given: Any,
) -> Check:
    """`given` are the keywords of `load_model`, for the baseline too."""
    from biasline.cli.measuring import local_inputs, open_model
    from biasline.measures.registry import find_plugin

    if guard.baseline and is_id(guard.baseline):
        raise InputError("The baseline of a checkpoint on this disk is another; give its path.")
    inputs = local_inputs(axis, templates, valid, encodings=options.encodings)
    given |= {"options": options, "valid": inputs.valid.lines if inputs.valid else None}
    catalogue = Catalogue(find_plugin(name).spec for name in added)
    rules = guard.rules_for(inputs.axis, catalogue)

    def measured(path: str, own: Sequence[Rule]) -> tuple[ModelIdentity, dict[str, Estimate]]:
        """One model is in memory at a time."""
        model = open_model(path, err.print, **given)
        identity = ModelIdentity(model.family, model.vocabulary_digest(), model.architecture)
        return identity, _measure(model, inputs, own, catalogue)

    (ours, found), baselines = measured(source, rules), dict[str, Estimate]()
    if guard.baseline:
        theirs, baselines = measured(guard.baseline, [rule for rule in rules if rule.relative])
        for name in baselines:
            if reason := unlike_models(catalogue.owner(name), name, ours, theirs):
                baselines[name] = Estimate.undefined(reason)
    verdicts = [judge(r, found[r.quantity], baselines.get(r.quantity)) for r in rules]
    judged = [CheckedCheckpoint(run=None, seed=None, step=None, verdicts=verdicts)]
    texts = [rule.text for rule in rules]
    return Check(outcome=outcome_of(judged), rules=texts, baseline=guard.baseline, judged=judged)


def conclude(check: Check, as_json: bool) -> int:
    """Print the verdicts, and return the exit status."""
    if as_json:
        print_json({"passed": check.outcome == "passed", **check.model_dump()})
    for each in () if as_json else check.judged:
        arm = f"{each.arm}, " * (each.arm != BASELINE)
        where = "" if each.run is None else f" ({arm}seed {each.seed}, step {each.step:,})"
        for verdict in each.verdicts:
            out.print(f"{_MARKS[verdict.outcome]}  {verdict.rule}{where}", soft_wrap=True)
            out.print(f"      {verdict.text}", soft_wrap=True)
    if check.outcome != "passed":
        verdicts = (v for each in check.judged for v in each.verdicts)
        first = next(verdict for verdict in verdicts if verdict.outcome == check.outcome)
        state = "is broken" if check.outcome == "failed" else "could not be checked"
        err.print(f"The rule `{first.rule}` {state}. {first.text}")
    return _STATUS[check.outcome]


def _measure(
    model: "Model", inputs: "Inputs", rules: Sequence[Rule], catalogue: Catalogue
) -> dict[str, Estimate]:
    """Only the measures that the rules name are run."""
    from threadpoolctl import threadpool_limits

    from biasline.measures.registry import run_measure

    # A plug-in that declares no outputs may give any of the quantities.
    unseen = [spec.name for spec in catalogue.added.values() if not spec.outputs]
    names = list(dict.fromkeys([*(catalogue.owner(r.quantity).name for r in rules), *unseen]))
    scalars: dict[str, Estimate] = {}
    with bars() as progress, threadpool_limits(1, user_api="blas"):
        for done, name in enumerate(names):
            progress.show(catalogue.measures[name].title, done, len(names))
            readings = run_measure(name, model, inputs).readings
            scalars |= readings.scalars
            for warning in readings.warnings:
                err.print(warning)
    absent = Estimate.undefined("no measure gave that quantity for this model")
    return {rule.quantity: scalars.get(rule.quantity, absent) for rule in rules}
