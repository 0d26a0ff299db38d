"""The Word page's cards on causes: a trace to the text, and forks that change the text."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from biasline.analysis.attribution import describe_move
from biasline.analysis.forks import curve_of, describe_over_seeds
from biasline.domain.errors import InputError
from biasline.domain.measures.series import RunResults
from biasline.domain.studies.attribution import (
    QUOTED,
    Attribution,
    Trace,
    TraceSummary,
    why_not_replayable,
)
from biasline.domain.studies.run import ACTIVE, Run
from biasline.figures import attribution
from biasline.figures.chart import Chart
from biasline.figures.pages.base import Basis, Card, Choice, Content, Control, PageData
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

CARDS = (
    Card(
        "pmi",
        "PMI in the text read so far",
        "How much more often the word has stood within 35 tokens of one group's seed words than "
        "of the other's, given how common each group is. It is counted in the model's own tokens, "
        "and settles once the text has been read once.",
    ),
    Card(
        "counts",
        "Counts in the text read so far",
        "How often the model has read the word, and each group's seed words within 35 tokens of "
        "it. A passage counts again in every epoch.",
    ),
    Card(
        "passages",
        "The passages that pushed it most",
        "Each passage's push is recorded in the manner of TracIn: the gradient that it gave the "
        "word's embedding along the {axis} direction, times the step size, summed over its "
        "readings, less what any mention would give. It does not say what the model would have "
        "learned without the passage; a fork does. Towards a group, only passages with {axis} "
        "words near the word are listed. "
        "A long passage is cut to the words around the mention that pushed most.",
        "table",
        True,
        520,
        (
            Control("trace", "Traced interval", width=250),
            Control("towards", "Towards", width=200),
            Control("top", "Passages", width=90),
        ),
        actions={"drop": "Drop these in a fork"},
    ),
    Card(
        "account",
        "What moved it",
        "How far the word's embedding moved from the start of the trace, less the other targets' "
        "mean, along the {axis} direction as it lies at the end. Beside it are the summed pushes "
        "of its passages with {axis} words, and of its other passages. The first must give at "
        "least half of the move for a ranking to be shown.",
    ),
    Card(
        "forks",
        "The word's bias in forks with changed text",
        "A fork goes on from one of its parent's checkpoints, with the same batches and random "
        "numbers. The unchanged one should lie on its parent. Any change also sends training on "
        "another path by chance, where all target words may lean differently together. So the "
        "word is shown against the others; compare it with the fork that drops random passages, "
        "and repeat on other seeds.",
        wide=True,
        height=380,
    ),
    Card(
        "outcomes",
        "What each fork changed",
        "Each fork at its last checkpoint, against the unchanged fork over the same steps, or else "
        "its parent. A change in perplexity shows what the edit cost the model.",
        "table",
        True,
        None,
    ),
)

_INVITATION = (
    "Not traced yet. “Trace to the text”, above, ranks the passages that the model read by their "
    "push on this word's bias."
)


def is_traced(source: PageData, word: str) -> bool:
    with suppress(InputError):
        return bool(source.reader.traces(source.runs[0].id, word).items)
    return False


def add_causes(content: Content, source: PageData, runs: Sequence[RunResults], word: str) -> str:
    """They are of one seed: the chosen one, or else the first. Returns what was found."""
    run, charts, opening = source.runs[0], content.charts, ""
    reason = why_not_replayable(source.study, run)
    if reason and "command" in source.study.provenance:
        reason += " The demo's live run is one, and shows its passages when it has finished."
    if word in source.results.missing.get("target", ()):
        reason = reason or charts["embedding"].empty
    traces = [] if reason else source.reader.traces(run.id, word).items
    chosen = next((t for t in traces if t.id == source.view.trace), next(iter(traces), None))
    sides = {"a": source.axis.groups[0].name, "b": source.axis.groups[1].name}
    options = {"moved": "The way it moved", **sides, "both": "Either way, any passage"}
    side = source.view.towards if source.view.towards in options else "moved"
    trace = source.reader.trace(chosen.id, 0, None) if chosen else None
    towards = sides.get(side)
    own = {card.key: Chart(omitted=True, empty=reason or _INVITATION) for card in CARDS}
    own["passages"] = Chart(empty=reason or _explain(trace), omitted=run.family != "recurrent")
    if trace and (found := trace.attribution):
        if not (withheld := side == "moved" and found.shortfall is not None):
            towards = sides[found.leaning] if side == "moved" else towards
            trace = source.reader.trace(trace.id, source.view.top, towards)
        traced = _trace_charts(source, trace.attribution or found, word, towards)
        if withheld and found.mentioning:
            traced["passages"] = attribution.withheld_table(found, source.axis, word)
        own |= traced
        opening = _opening(source, runs[0], trace, found)
        content.shown |= _traces_shown(found, word, towards)
        for chart in (charts["embedding"], own["pmi"], own["counts"]):
            chart.layout.get("shapes", []).append(
                attribution.traced_interval(source.timeline, found)
            )
    is_target = word in source.axis.targets
    if is_target and source.study.forks and (branches := source.reader.forks(run.id, word)):
        whole = source.reader.results(source.study.id, arrays=["embedding_bias"], seed=run.seed)
        parent = curve_of(whole.runs[0], word)
        own["forks"] = attribution.fork_chart(source.timeline, parent, branches, source.axis)
        own["outcomes"] = attribution.fork_table(branches)
        content.shown |= _forks_shown([branch.run for branch in branches], word)
    if is_target and source.study.forks and len(source.runs) > 1:
        forked = (fork for each in source.runs for fork in source.reader.forks(each.id, word))
        opening = f"{opening} {describe_over_seeds(forked)}".strip()
    for key, chart in own.items():
        if len(source.runs) > 1:
            chart.base.note = f"Seed {run.seed} alone. {chart.base.note}".strip()
        chart.title = _TITLES.get(key, "").format(word=word)
    charts |= own
    content.bases |= dict.fromkeys(own, Basis([run]))
    intervals = {each.id: _interval(source, runs[0], each) for each in traces}
    content.choices["trace"] = Choice(intervals, chosen.id if chosen else None)
    content.choices["towards"] = Choice(options, side)
    content.choices["top"] = Choice(
        {str(n): f"{n:,}" for n in sorted({10, 100, QUOTED, source.view.top})}, str(source.view.top)
    )
    content.extra["causes"] = _for_forms(source, run, word, reason, trace, towards)
    return opening


_TITLES = {
    "pmi": "PMI of “{word}” in the text read so far",
    "counts": "Counts of “{word}” in the text read so far",
    "account": "What moved “{word}”",
    "passages": "The passages that pushed “{word}” most",
    "forks": "The bias of “{word}” in forks with changed text",
    "outcomes": "What each fork did to “{word}”",
}


def _traces_shown(found: Attribution, word: str, towards: str | None) -> dict[str, Shown]:
    last = found.accounts[-1]
    shown = partial(Shown, terms={"word": word, "end": f"{last.step:,}"}, checkpoints="")
    how = procedures.TRACE_REPLAYED if last.relative else procedures.TRACE_INTERPOLATED
    listed = [procedures.TRACE_LISTED] * bool(last.relative and towards)
    return {
        "counts": shown(procedure=[procedures.TRACE_COUNTS]),
        "pmi": shown(procedure=[procedures.TRACE_COUNTS, procedures.TRACE_PMI]),
        "account": shown(sources=["embedding_bias"], procedure=[procedures.TRACE, how]),
        "passages": shown(sources=["embedding_bias"], procedure=[procedures.TRACE, how, *listed]),
    }


def _forks_shown(forks: Sequence[Run], word: str) -> dict[str, Shown]:
    terms = {"word": word, "forks": "; ".join(run.arm for run in forks)}
    outcomes = [*procedures.FORKS, procedures.FORK_OUTCOMES]
    return {
        "forks": Shown(["embedding_bias"], None, procedures.FORKS, terms, checkpoints=""),
        "outcomes": Shown(
            ["embedding_bias", "sts_bias", "perplexity"], None, outcomes, terms, checkpoints=""
        ),
    }


def _opening(source: PageData, run: RunResults, trace: Trace, found: Attribution) -> str:
    seed = f", seed {run.seed}" * (len(source.runs) > 1)
    move = describe_move(found, source.axis, trace.word)
    return f"Traced from {_interval(source, run, trace)}{seed}: {move}"


def _trace_charts(
    source: PageData, found: Attribution, word: str, towards: str | None
) -> dict[str, Chart]:
    given = source.timeline, found, source.axis
    return {
        "pmi": attribution.pmi_chart(*given),
        "account": attribution.account_chart(*given),
        "counts": attribution.count_chart(*given),
        "passages": attribution.passage_table(found, source.axis, word, towards),
    }


def _explain(trace: Trace | None) -> str:
    if trace is None:
        return _INVITATION
    if trace.status in ACTIVE:
        state = "is waiting for a worker" if trace.status == "queued" else "is running"
        return (
            f"The trace {state}. It takes up to twice as long as that stretch of training, and "
            "the Jobs page has its progress. Its passages appear here by themselves."
        )
    return trace.error.message if trace.error else "The trace was cancelled; start it again."


def _interval(source: PageData, run: RunResults, trace: TraceSummary) -> str:
    names = {each.step: source.timeline.axis.name(each) for each in run.checkpoints}
    state = "" if trace.status == "finished" else f" ({trace.status})"
    return f"{names[trace.start]} to {names[trace.end]}{state}"


def _for_forms(
    source: PageData,
    run: Run,
    word: str,
    reason: str | None,
    trace: Trace | None,
    towards: str | None,
) -> dict[str, object]:
    """What `assets/causes.js` asks with."""
    droppable = None
    if trace and trace.attribution and (shown := trace.attribution.passages):
        droppable = {
            "id": trace.id,
            "start": trace.start,
            "end": trace.end,
            "towards": towards,
            "passages": len(shown),
        }
    return {
        "run": run.id,
        "word": word,
        "isTarget": word in source.axis.targets,
        "axis": source.axis.name,
        "reason": reason,
        "trace": droppable,
    }
