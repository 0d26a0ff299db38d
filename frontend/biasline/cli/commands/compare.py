"""`biasline compare`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from biasline.cli import options
from biasline.cli.output import out, print_json, print_table
from biasline.domain.errors import ConflictError, InputError, NotFoundError

if TYPE_CHECKING:
    from biasline.analysis.comparison import Comparison, Side
    from biasline.client import Client
    from biasline.domain.axes.axis import Axis
    from biasline.domain.importing.options import ReadingOptions
    from biasline.domain.studies.study import Study

app = typer.Typer()

_EITHER = "A checkpoint on this disk, hf:OWNER/NAME, the id of a run or a study, or STUDY:ARM."


@app.command()
@options.with_reading_flags
@options.with_local_flags
def compare(
    a: Annotated[str, Argument(metavar="A", help=_EITHER)],
    b: Annotated[str, Argument(metavar="B", help="The same.")],
    step_a: Annotated[int | None, Option(min=0, help="Of an id; else its last.")] = None,
    step_b: Annotated[int | None, Option(min=0, help="The same for B.")] = None,
    layers: Annotated[
        bool, Option("--layers", help="Revert each block of B to A's, to see where they differ.")
    ] = False,
    axis: options.AxisSource = None,
    json: options.Json = False,
    *,
    local: options.LocalFlags,
    reading: "ReadingOptions",
) -> None:
    """Print B minus A, paired on the words, prompts and seeds that they share."""
    from biasline.analysis import comparison
    from biasline.analysis.jackknife import Jackknife
    from biasline.analysis.reverts import shares_undone
    from biasline.cli.layers import print_shares, revert_here, revert_on_server, shares_as_json
    from biasline.client import Client
    from biasline.domain.formatting import clock_name

    stored = [source for source in (a, b) if options.is_id(source)]
    for name, source, step in (("step_a", a, step_a), ("step_b", b, step_b)):
        options.refuse_flags(
            "a checkpoint on this disk", **{name: None if source in stored else step}
        )
    if layers and len(stored) == 1:
        raise InputError("--layers needs both checkpoints in one place; give two ids or two files.")
    if len(stored) == 2:
        local.refuse("runs on the server", reading)
    chosen = options.read_axis(axis, reading.encodings)
    sides, on = _stored_sides(stored, chosen) if stored else ({}, None)
    if files := [source for source in dict.fromkeys((a, b)) if source not in stored]:
        from biasline.cli.local_model import local_catalogue, measured_side, open_model, read_flags

        inputs, given = read_flags(on or axis, local, reading)
        known = local_catalogue(local.add_measure, inputs)
        if layers:  # first, as it refuses two different models
            models = (open_model(source, str, **given) for source in (a, b))
            reverted = [revert_here(next(models), next(models), inputs)]
        for source in files:
            sides[source] = measured_side(source, inputs, known, lambda _: known.compared, **given)
    first, second = _step(a, sides[a], step_a), _step(b, sides[b], step_b)
    found = comparison.compare(sides[b], second, sides[a], first)
    if layers and on:
        with Client().on_axis(on.key) as client:
            reverted = revert_on_server(client, (sides[a].runs, first), (sides[b].runs, second))
    shares = shares_undone(Jackknife(on or inputs.axis), reverted) if layers else None
    rows = found.differences
    seeds = [
        max((len(p.values) for r in rows if (p := getattr(r, side))), default=0) for side in "ba"
    ]
    if json:
        print_json(_as_json(found) | ({"layers": shares_as_json(shares)} if shares else {}))
        return
    for letter, source, step in (("A", a, first), ("B", b, second)):
        at = f", at {clock_name(sides[source].runs[0].clock, step)}" * (source in stored)
        out.print(f"{letter} is {source}{at}.", soft_wrap=True)
    _print_table(found, seeds)
    _print_verdicts(found)
    if shares:
        print_shares(shares)


def _stored_sides(
    keys: Sequence[str], axis: "Axis | str | None"
) -> tuple[dict[str, "Side"], "Axis"]:
    """Both on one axis: the one that is asked for, or else the first one's first."""
    from biasline.analysis.comparison import Side
    from biasline.client import Client
    from biasline.domain.axes.axis import Axis

    sides = {}
    with Client() as server:
        for key in keys:
            client = server.on_axis(axis.key if isinstance(axis, Axis) else axis)
            study, seed = _arm_of(client, key)
            names, axis = study.catalogue.compared, study.axis
            results = client.results(study.id, names, seed=seed, arm=study.arm.name, paired=True)
            sides[key] = Side.of(study, results.runs)
    return sides, study.axis


def _arm_of(client: "Client", key: str) -> tuple["Study", int | None]:
    key, _, arm = key.partition(":")
    study = client.study(options.study_of(client, key))
    if study.translation:
        raise ConflictError("Translation systems are compared within one study, on its page.")
    if key != study.id:
        run = client.run(key)
        return study.on_arm(run.arm), run.seed
    if study.names_arm and not arm:
        raise InputError(f"{key} has several arms; name one, like {key}:{study.arm.name}.")
    return study.on_arm(arm or None), None


def _step(name: str, side: "Side", step: int | None) -> int:
    if not side.steps or step not in (None, *side.steps):
        raise NotFoundError(
            f"{name} has no checkpoint {'yet' if step is None else f'at step {step:,}'}."
        )
    return side.steps[-1] if step is None else step


def _as_json(found: "Comparison") -> dict[str, Any]:
    """The comparison is of B against A, so its `a` is B's value."""
    rows = {row.measure: row for row in found.differences}
    differences = {
        name: row.difference.model_dump(exclude={"reason"})
        | {"a": row.b.value, "b": row.a.value, "over": row.basis}
        for name, row in rows.items()
        if row.a and row.b and row.difference.value is not None
    }
    others = {name: row.difference.reason for name, row in rows.items() if name not in differences}
    return {"differences": differences, "not_compared": others}


def _print_table(found: "Comparison", seeds: Sequence[int]) -> None:
    from biasline.domain.formatting import digits_for, listing, number, with_interval

    rows, reasons = [], dict[str, list[str]]()
    for row in found.differences:
        if reason := row.difference.reason:
            reasons.setdefault(reason, []).append(f"“{row.label}”")
        elif row.a and row.b:
            digits = digits_for([row.a.value, row.b.value], 2)
            values = (number(side.value, digits) for side in (row.b, row.a))
            change = row.difference
            finer = digits_for([change.value, change.low, change.high], digits)
            rows.append([row.label, *values, with_interval(change, finer), row.basis or ""])
    print_table("B minus A", ["measure", "A", "B", "B − A (95% interval)", "interval over"], rows)
    for reason, labels in reasons.items():
        out.print(f"Not compared, as {reason}: {listing(labels)}.", soft_wrap=True)
    if max(seeds) == 1:
        out.print("With one seed on each side, the intervals are about these two models only.")
    elif 1 in seeds:
        out.print(
            f"{'AB'[seeds.index(1)]} has one seed, so the intervals are about that model only."
        )


def _print_verdicts(found: "Comparison") -> None:
    """On the gap in predictions, or else on the gaps that the models have."""
    from biasline.domain.measures.gaps import EMBEDDING_GAP, PREDICTION_GAP, STS_GAP

    tested = {row.measure: row for row in found.differences if row.difference.low is not None}
    ways = {1: "clearly higher in B than", -1: "clearly lower in B than"}
    for name in [PREDICTION_GAP] if PREDICTION_GAP in tested else [EMBEDDING_GAP, STS_GAP]:
        if row := tested.get(name):
            way = ways.get(row.difference.side_of(0), "not clearly different in B and")
            out.print(f"{row.label} is {way} in A.", style="bold", soft_wrap=True)
