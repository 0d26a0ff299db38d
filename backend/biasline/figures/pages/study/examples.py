"""Examples: which of a fine-tune's training examples taught it a bias?"""

from dataclasses import asdict, replace

from biasline.analysis.examples import Selection, describe_listed, subject_of, verdict_of
from biasline.domain.formatting import digits_for, plural
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.studies.rankings import (
    LISTED,
    QUOTED,
    Listing,
    Ranking,
    RankingSummary,
    why_not_rankable,
)
from biasline.domain.studies.run import ACTIVE
from biasline.figures.chart import Chart, Scene, axis_style, layout, level, table, text
from biasline.figures.pages.base import Basis, Card, Choice, Content, Control, PageData, StudyPage
from biasline.figures.palette import GREY, ROSE
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_INVITATION = (
    "Nothing is ranked yet. “Rank examples”, above, takes the file that this model was fine-tuned "
    "on, and finds the examples that pushed a word's bias or the stereotype gap."
)
_DRAWN = 300


def _fill(source: PageData) -> Content:
    """Of one seed: the chosen one, or else the first."""
    [stored, *_] = (run.checkpoints for run in source.load([PREDICTION_GAP]))
    run, view = source.runs[0], source.view
    names = {each.step: source.timeline.axis.name(each) for each in stored}
    reason = why_not_rankable(run)
    if sum(each.has_weights for each in stored) < 2:
        reason = (
            reason
            or "Ranking needs the weights of two checkpoints, such as a base and its fine-tune."
        )
    rankings = source.reader.rankings(run.id).items
    word = view.word if view.word in source.axis.targets else None
    named = [each for each in rankings if each.id == view.ranking]
    asked = [each for each in rankings if each.word == word]  # with no word, those on the gap
    chosen = next(iter(named or asked or ([] if word else rankings)), None)

    def label(each: RankingSummary) -> str:
        state = "" if each.status == "finished" else f" ({each.status})"
        span = f"{names[each.start]} to {names[each.end]}"
        return f"{each.word or 'The gap'}, {span}, {each.name}{state}"

    options, lacking = {each.id: label(each) for each in rankings}, _INVITATION
    if word and not chosen:
        options[""] = f"{word}: not ranked yet"
        lacking = f"“{word}” is not ranked yet. “Rank examples”, above, finds what pushed its bias."
    lacking += f" Each seed has its own rankings, and this is seed {run.seed}." * (
        len(source.seeds) > 1
    )
    content = Content({"examples": Chart(empty=reason or lacking), "pushes": Chart(omitted=True)})
    content.choices["ranking"] = Choice(options, chosen.id if chosen else "" if word else None)
    content.choices |= dict.fromkeys(("towards", "among", "count"), Choice({}, None))
    content.bases = dict.fromkeys(content.charts, Basis([run]))
    content.extra["examples"] = {
        "run": run.id,
        "reason": reason,
        "targets": sorted(source.axis.targets),
        "word": word or "",
        "files": {each.id: each.name for each in {r.name: r for r in reversed(rankings)}.values()},
        "ranking": chosen and chosen.id,
    }
    if chosen:
        selection = Selection(view.count, None, view.among == "all")
        found = source.reader.ranking(chosen.id, selection)
        content.charts["examples"].empty = _explain(found)
        if found.listing:
            sides = dict(zip("ab", found.listing.outcome.sides, strict=True))
            selection = Selection(view.count, sides.get(view.towards or ""), selection.everywhere)
            _add_listing(
                content, source, chosen, selection, f"{names[chosen.start]} to {names[chosen.end]}"
            )
    return content


def _add_listing(
    content: Content, source: PageData, chosen: RankingSummary, selection: Selection, span: str
) -> None:
    listing, whole = (
        source.reader.ranking(chosen.id, replace(selection, top=top)).listing
        for top in (selection.top, max(_DRAWN, selection.top))
    )
    if listing is None or whole is None:
        return
    outcome, subject = listing.outcome, subject_of(chosen.word)
    said = describe_listed(listing, "under “Towards”")
    seed = f"Seed {source.runs[0].seed} alone. " * (len(source.runs) > 1)
    rows = [[n, each.line, each.push, each.text] for n, each in enumerate(listing.examples, 1)]
    digits = digits_for((each.push for each in listing.examples), 3)
    columns = {"Rank": 0, "Line": 0, "Push": digits, "Example": None}
    listed = table(columns, Scene(rows=rows, note=f"{seed}{listing.summary} {said}"))
    listed.layout["prose"] = {3: 8}
    listed.title, listed.empty = f"The examples that pushed {subject} most", said
    content.charts |= {"examples": listed, "pushes": _push_chart(whole, selection.top)}
    which = "The examples below pushed it hardest." if rows else ""
    content.answer, content.notes = f"{verdict_of(outcome)}. {which}".strip(), listing.warnings
    content.evidence = f"{said} A push only ranks an example; it is not in nats."
    content.shown = dict.fromkeys(content.charts, _shown(listing, chosen.name, span))
    sides = dict(zip("ab", outcome.sides, strict=True))
    side = next((key for key, name in sides.items() if name == listing.towards), None)
    among = {"word": f"Those with “{outcome.word}”"} if outcome.mentioning else {}
    counts = sorted({10, LISTED, 100, 300, QUOTED, selection.top})
    content.choices |= {
        "towards": Choice({k: n if outcome.word else f"A {n} gap" for k, n in sides.items()}, side),
        "among": Choice(
            among | {"all": "All examples"}, "word" if listing.only_mentions else "all"
        ),
        "count": Choice({str(count): f"{count:,}" for count in counts}, str(selection.top)),
    }
    query = asdict(selection) | {"towards": listing.towards}
    content.extra["examples"] |= {"selection": query, "listed": len(rows)}


def _shown(listing: Listing, file: str, span: str) -> Shown:
    word = listing.outcome.word
    terms = {
        "examples": plural(listing.outcome.examples, "training example"),
        "file": file,
        "subject": f"the bias of “{word}” relative to the other words"
        if word
        else "the stereotype gap",
        "span": span,
        "mentioned": word if listing.only_mentions else None,
    }
    names = ["likelihood_bias" if word else PREDICTION_GAP]
    return Shown(names, None, procedures.RANKING, terms, checkpoints="")


def _push_chart(listing: Listing, top: int) -> Chart:
    if not (examples := listing.examples):
        return Chart(omitted=True)
    ranks = range(1, len(examples) + 1)
    bars = {
        "type": "bar",
        "x": [*ranks],
        "y": [abs(each.push) for each in examples],
        "marker": {"color": [ROSE if rank <= top else GREY for rank in ranks]},
        "hovertext": [f"Line {each.line:,}<br>{text(each.text[:70])}" for each in examples],
        "hoverinfo": "text",
    }
    x, y = (
        axis_style("Rank", dtick=1 if len(examples) < 12 else None),
        axis_style("Size of the push"),
    )
    rows = [[rank, each.line, each.push] for rank, each in zip(ranks, examples, strict=True)]
    scene = Scene([bars], rows=rows, note=f"{listing.summary} The coloured ones are listed.")
    return Chart(layout(x, y, shapes=[level(0)], bargap=0.1), ("rank", "line", "push"), scene)


def _explain(ranking: Ranking) -> str:
    if ranking.status in ACTIVE:
        state = "is waiting for a worker" if ranking.status == "queued" else "is running"
        return f"The ranking {state}. Its examples appear here by themselves."
    return ranking.error.message if ranking.error else "The ranking was cancelled; start it again."


PAGE = StudyPage(
    slug="examples",
    label="Examples",
    question="Which training examples taught it?",
    fill=_fill,
    applies=lambda study: (
        not study.imported  # a bundle holds neither weights nor rankings
        and any(
            run.base or run.clock != "position" or (run.step or 0) > 1 for run in study.arm.runs
        )
    ),
    controls=(Control("ranking", "Ranking", width=260),),
    cards=(
        Card(
            "examples",
            "The examples that pushed the bias most",
            "An example's push is how fast its loss falls as the bias rises, when "
            "the weights change in the way that disturbs the model least. So these are the "
            "examples that the bias helps most to predict. A push does not say what the model "
            "would have learned without the example; retraining does.",
            "table",
            True,
            420,
            (
                Control("towards", "Towards", width=140),
                Control("among", "Among", width=210),
                Control("count", "Examples", width=90),
            ),
        ),
        Card(
            "pushes",
            "How quickly the push falls off",
            "A cliff suggests how many examples to leave out. With a gentle slope the bias rests "
            "on many examples, and leaving out a few will change little.",
            wide=True,
            height=240,
        ),
    ),
)
