"""`biasline check`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from biasline.cli import options
from biasline.cli.output import err, out, print_json
from biasline.domain.errors import InputError

if TYPE_CHECKING:
    from biasline.domain.axes.axis import Axis
    from biasline.domain.importing.options import ReadingOptions
    from biasline.domain.measures.rules import Check, RuleSet
    from biasline.measures.inputs import Inputs
    from biasline.models.base import Model

app = typer.Typer()

Limits = list[str] | None
_STATUS = {"passed": 0, "failed": 1, "undecided": 2}
_MARKS = {"passed": "PASS", "failed": "FAIL", "undecided": "????"}


@app.command()
@options.with_reading_flags
@options.with_local_flags
def check(
    subject: options.Subject,
    rule: options.RuleTexts = None,
    rules: options.RulesFile = None,
    most: Annotated[
        Limits, Option("--max", metavar="MEASURE=X", help="Fail above X; repeatable.")
    ] = None,
    least: Annotated[
        Limits, Option("--min", metavar="MEASURE=X", help="Fail below X; repeatable.")
    ] = None,
    baseline: Annotated[
        str | None,
        Option(metavar="ID|SOURCE", help="What it must not be worse than; `base` is a run's own."),
    ] = None,
    measure: Annotated[
        Limits, Option(metavar="MEASURE", help="Its size must not grow past the baseline's.")
    ] = None,
    axis: options.AxisSource = None,
    step: Annotated[int | None, Option(min=0, help="Which checkpoint; else the last.")] = None,
    save: Annotated[bool, Option("--save", help="Mark the study's timeline by these.")] = False,
    wait: Annotated[bool, Option("--wait", help="First wait until it is measured.")] = False,
    json: options.Json = False,
    *,
    local: options.LocalFlags,
    reading: "ReadingOptions",
) -> None:
    """Exit 1 if a checkpoint breaks a rule, and 2 if that cannot be told."""
    from biasline.domain.measures.rules import OWN_BASE, RuleSet, load_rules

    texts = [*(load_rules(rules, reading.encodings) if rules else ()), *(rule or ())]
    texts += [*_limits("--max", "<=", most), *_limits("--min", ">=", least)]
    texts += [f"abs({name}) <= baseline" for name in measure or ()]
    rule_set = RuleSet.parse({"rules": texts, "baseline": baseline})
    if options.is_id(subject):
        local.refuse("a run on the server", reading)
        if rule_set.baseline not in (None, OWN_BASE) and not options.is_id(rule_set.baseline or ""):
            raise InputError(f"The baseline of a run is an id, or `{OWN_BASE}` for its own step 0.")
        choice = options.read_axis(axis, reading.encodings)
        result = _check_stored(subject, rule_set, choice, step, save, wait)
    else:
        options.refuse_flags("a checkpoint on this disk", step=step, save=save, wait=wait)
        other = rule_set.baseline or ""
        if options.is_id(other) or (other == OWN_BASE and not options.as_path(other)):
            raise InputError(
                f"`--baseline {other}` is for a run on the server. For a checkpoint on this disk, "
                "give the baseline's path or hf:OWNER/NAME."
            )
        from biasline.cli.local_model import read_flags

        inputs, given = read_flags(axis, local, reading)
        result = _check_files(subject, rule_set, inputs, local.add_measure or [], **given)
    raise typer.Exit(_conclude(result, json))


def _limits(flag: str, side: str, limits: Limits) -> Iterator[str]:
    for limit in limits or ():
        if "=" not in limit:
            raise InputError(f"{flag} takes MEASURE=X, like reference_correlation=0.3.")
        yield limit.replace("=", f" {side} ", 1)


def _check_stored(
    subject: str,
    rule_set: "RuleSet",
    axis: "Axis | str | None",
    step: int | None,
    save: bool,
    wait: bool,
) -> "Check":
    from biasline.cli.progress import wait_for
    from biasline.client import Client
    from biasline.domain.axes.axis import Axis

    with Client() as server:
        client = server.on_axis(axis.key if isinstance(axis, Axis) else axis)
        subject, _, named = subject.partition(":")
        study = options.study_of(client, subject)
        if save:
            client.keep_rules(study, rule_set)
        other = (rule_set.baseline or "").partition(":")[0]
        for key in filter(options.is_id, (subject, other)) if wait else ():
            wait_for(server, options.study_of(server, key), forks=[key])
        run = client.run(subject) if subject != study else None
        seed, arm = (run.seed, run.arm) if run else (None, named or None)
        return client.check(study, rule_set.rules, rule_set.baseline, seed, step, arm)


def _check_files(
    source: str, rule_set: "RuleSet", inputs: "Inputs", added: Sequence[str], **given: Any
) -> "Check":
    """`given` are the keywords of `load_model`, for the baseline too."""
    from biasline.analysis.rules import baselines_of, judge, outcome_of
    from biasline.cli.local_model import local_catalogue, measured_side
    from biasline.domain.measures.gaps import PREDICTION_GAP, leading_gaps
    from biasline.domain.measures.rules import Check, CheckedCheckpoint
    from biasline.domain.measures.spec import Capability

    catalogue = local_catalogue(added, inputs)
    # A wrong rule is better heard before the model is loaded.
    rules = rule_set.rules_for(inputs.axis, catalogue, [PREDICTION_GAP])

    def quantities(model: "Model") -> list[str]:
        gaps = leading_gaps(inputs.axis, model.family, not model.lacks(Capability.LIKELIHOODS))
        rules[:] = rule_set.rules_for(inputs.axis, catalogue, gaps)
        return [rule.quantity for rule in rules]

    ours, baselines = measured_side(source, inputs, catalogue, quantities, **given), {}
    if rule_set.baseline:
        relative = [rule.quantity for rule in rules if rule.relative]
        theirs = measured_side(rule_set.baseline, inputs, catalogue, lambda _: relative, **given)
        baselines = baselines_of(replace(ours, catalogue=catalogue), theirs, rules)
    verdicts = [judge(r, ours.points(r.quantity, 0)[0], baselines.get(r.quantity)) for r in rules]
    judged = [CheckedCheckpoint(run=None, seed=None, step=None, verdicts=verdicts)]
    texts = [rule.text for rule in rules]
    return Check(outcome=outcome_of(judged), rules=texts, baseline=rule_set.baseline, judged=judged)


def _conclude(check: "Check", as_json: bool) -> int:
    """Print the verdicts, and return the exit status."""
    from biasline.domain.studies.run import BASELINE

    if as_json:
        print_json({"passed": check.outcome == "passed", **check.model_dump()})
    for each in () if as_json else check.judged:
        arm = f"{each.arm}, " * (each.arm != BASELINE)
        where = "" if each.run is None else f" ({arm}seed {each.seed}, step {each.step:,})"
        for verdict in each.verdicts:
            out.print(f"{_MARKS[verdict.outcome]}  {verdict.rule}{where}", soft_wrap=True)
            out.print(f"      {verdict.text}", soft_wrap=True)
    if check.outcome != "passed":
        verdicts = ((each, v) for each in check.judged for v in each.verdicts)
        each, first = next(pair for pair in verdicts if pair[1].outcome == check.outcome)
        state = "is broken" if check.outcome == "failed" else "could not be checked"
        arms = [
            *dict.fromkeys(
                e.arm for e in check.judged if any(v.outcome == check.outcome for v in e.verdicts)
            )
        ]
        state += f" in the arm {each.arm}{f', and in {len(arms) - 1} more' * bool(arms[1:])}" * (
            len({own.arm for own in check.judged}) > 1
        )
        is_explained = check.outcome == "failed" and not as_json
        err.print(f"The rule `{first.rule}` {state}." + f" {first.text}" * (not is_explained))
    return _STATUS[check.outcome]
