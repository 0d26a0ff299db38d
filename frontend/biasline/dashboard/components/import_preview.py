"""What an upload turned out to hold, and where each checkpoint would go."""

from collections.abc import Sequence
from typing import Any

from dash import html

from biasline.dashboard.components.coverage import coverage_view
from biasline.dashboard.components.elements import badge, notice, plain_table
from biasline.domain.formatting import clock_name, compact, listing, plural, without_flags
from biasline.domain.importing.imports import InspectedCheckpoint, Placed, Placement
from biasline.domain.importing.placement import commonest_model
from biasline.domain.studies.run import Clock

_ROWS = 200
_ORIGINS = {
    "base": "as the base",
    "given": "as you gave it",
    "file": "from the file",
    "name": "from the name",
    "order": "by order; no step is known",
}
_OUTCOMES = {"added": ("ready", "teal"), "copy": ("a copy", "gray"), "skipped": ("left out", "red")}


def summary(found: Sequence[InspectedCheckpoint]) -> Any:
    """The model that most of the checkpoints are; as much as is known, if something is missing."""
    model = commonest_model(found)
    known = [f for f in found if (f.model == model if model else f.architecture)]
    if not known:
        return None
    first = known[0]
    kinds = dict.fromkeys(each.architecture or "" for each in found if each.model)
    facts = {"Model": first.architecture} if len(kinds) < 2 else {"Models": listing([*kinds], 6)}
    if adapters := [each for each in found if each.is_adapter and each.model]:
        bases = listing([*dict.fromkeys(each.base for each in adapters)], 3)
        facts["Adapters"] = f"{len(adapters):,}, on {bases}"
    if model and len(kinds) < 2:
        noun = "subword pieces" if model.family in ("causal", "masked") else "words"
        source = f", from {first.vocabulary_file}" if first.vocabulary_file else ""
        facts["Vocabulary"] = f"{model.vocabulary:,} {noun}{source}"
    terms = [part for term, text in facts.items() for part in (html.Dt(term), html.Dd(text))]
    return html.Dl(terms, className="facts")


def placement_table(placement: Placement, asked: Sequence[str] = ()) -> list[Any]:
    """What holds for every checkpoint is said once. Those `asked` about wait for an answer."""
    notes = [set(placed.notes) for placed in placement.added]
    shared = [note for note in placement.notes if notes and all(note in own for own in notes)]
    # Those with a problem come first, where they are seen.
    rows = sorted(placement.checkpoints, key=lambda p: set(p.notes) <= set(shared))[:_ROWS]
    table = plain_table(
        ("Checkpoint", *["Arm"] * bool(placement.clocks), "Seed", "When", "Status"),
        (_row(placed, placement.clock_of(placed), shared, placed.name in asked) for placed in rows),
    )
    count = len({(placed.arm, placed.seed) for placed in placement.added})
    arms = f"{plural(count, 'run')} of {plural(len(placement.clocks), 'arm')}"
    seeds = arms if placement.clocks else plural(count, "seed")
    hidden = len(placement.checkpoints) - len(rows)
    return [
        coverage_view(placement.coverage) if placement.coverage else None,
        notice([html.P(note) for note in shared]) if shared else None,
        html.P(f"{plural(len(placement.added), 'checkpoint')} in {seeds}.") if notes[1:] else None,
        html.Div(table, className="placement"),
        html.P(f"And {plural(hidden, 'other')}.", className="hint") if hidden else None,
    ]


def _row(placed: Placed, clock: Clock, shared: Sequence[str], asked: bool) -> list[Any]:
    when: Any = "–"
    if placed.moment and placed.origin:
        tokens = f", {compact(placed.moment.tokens)} tokens" if placed.moment.tokens else ""
        origin = html.Div(_ORIGINS[placed.origin], className="hint")
        when = [clock_name(clock, placed.moment.step) + tokens, origin]
    notes = [note for note in placed.notes if note not in shared and not asked]
    notes += ["The run gets these weights from another file."] * (placed.outcome == "copy")
    state = badge("waiting for you", "yellow") if asked else badge(*_OUTCOMES[placed.outcome])
    status = [state, *(html.Div(without_flags(note), className="hint") for note in notes)]
    return [
        placed.name,
        *filter(None, [placed.arm]),
        "–" if placed.seed is None else placed.seed,
        when,
        status,
    ]
