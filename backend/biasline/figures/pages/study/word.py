"""Word: why this word?"""

import math
from collections.abc import Sequence
from functools import partial

from biasline.analysis.bands import BandPoint, band
from biasline.domain.axes.axis import Axis
from biasline.domain.errors import NotFoundError
from biasline.domain.formatting import number, target_noun
from biasline.domain.measures.passages import REFERENCE
from biasline.domain.measures.series import CORPUS_FIELDS
from biasline.figures.answers import leaning_word
from biasline.figures.chart import Chart, Scene, direction, table
from biasline.figures.curves import Curve
from biasline.figures.pages.base import Card, Choice, Content, Control, PageData, StudyPage
from biasline.figures.pages.study import word_attribution
from biasline.figures.palette import BLUE, GREEN, GREY
from biasline.figures.quantities import LIKELIHOOD_ARRAYS, TARGET_ARRAYS, quantities
from biasline.figures.word import lean_chart, mean_curve, template_chart, word_curve
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown


def _fill(source: PageData) -> Content:
    axis = source.axis
    default = next(iter(axis.groups[1].highlighted[1:]), axis.targets[0])
    word = source.view.word if source.view.word in axis.targets else None
    word = word or default
    runs = source.load(
        arrays=(
            *TARGET_ARRAYS,
            *LIKELIHOOD_ARRAYS,
            "sts_bias_by_template",
            "lean",
            "embedding_lean",
        ),
        word=word,
        series=["mean_likelihood_bias"],
    )
    notes = []
    asked = source.view.word
    traced = (
        asked if asked and asked != word and word_attribution.is_traced(source, asked) else None
    )
    if asked not in (None, word, traced):
        notes.append(f"“{source.view.word}” is not a target of this study, so “{word}” is shown.")
    unquoted = ""
    try:
        sentences = source.reader.templates(source.study.id).sentences
    except NotFoundError as error:
        sentences, unquoted = None, str(error)
    embedding = [
        Curve("From the origin", word_curve(runs, "embedding_bias", word)),
        Curve("Centred", word_curve(runs, "centred_embedding_bias", word), GREEN),
    ]
    everyone = source.reader.results(source.study.id, arrays=["sts_bias"], seed=source.seed).runs
    sts = [
        Curve(word, word_curve(runs, "sts_bias", word), BLUE),
        Curve("Mean of all words", mean_curve(everyone, "sts_bias"), GREY, "dot", band=False),
    ]
    likelihood = [
        Curve(word, word_curve(runs, "likelihood_bias", word), BLUE),
        Curve("Mean of all words", band(runs, "mean_likelihood_bias").points, GREY, "dot", False),
    ]
    chart, sides = source.timeline.chart, direction(axis)
    known = quantities(runs, axis, source.corpus())
    predicted = known.get("likelihood_bias")
    charts = {
        "lean": lean_chart(runs, predicted, word, source.timeline, axis)
        if predicted
        else Chart(omitted=True),
        "embedding": chart(embedding, f"Embedding bias ({sides})", "seed pairs", baseline=0),
        "sts": chart(sts, f"STS bias ({sides})", "templates", 4, baseline=0),
        "likelihood": chart(likelihood, f"Log-odds ({sides})", "prompts", 2, baseline=0),
        "templates": template_chart(runs, word, sentences, axis),
    }
    charts["templates"].base.note = unquoted
    kept = sorted(charts["templates"].scenes or ())
    if kept and source.study.imported:
        charts[
            "templates"
        ].empty = "This study keeps its per-template scores only at the checkpoints marked ◆."
    if word in source.results.missing.get("target", ()):
        reason = f"“{word}” is not in the model's vocabulary, so it has no bias to show."
        charts = {key: Chart(empty=reason) for key in charts}
    charts["embedding"].title = f"Embedding bias of “{word}” over training"
    charts["lean"].title = f"How “{word}” leans against the other {target_noun(axis)}s"
    charts["sts"].title = f"Sentence (STS) bias of “{word}” over training"
    charts["likelihood"].title = f"Likelihood bias of “{word}” over training"
    charts["templates"].title = f"The templates that lean most for “{word}”"
    fixed = [quantity for quantity in known.values() if quantity.fixed]
    facts = Scene(rows=[[word, *(quantity.fixed.get(word) for quantity in fixed)]])
    charts["facts"] = table({"Word": None, **{q.label: q.digits for q in fixed}}, facts)
    targets = sorted(axis.targets)
    if traced:
        reason = f"“{traced}” is not a target of this axis, so it is traced but not measured."
        charts = {key: Chart(empty=reason, omitted=key != "embedding") for key in charts}
        charts["embedding"].title = f"Embedding bias of “{traced}” over training"
        word, targets, kept = traced, [traced, *targets], []
    marked = kept if len(kept) < len(source.steps) else []
    content = Content(charts, {"word": Choice({w: w for w in targets}, word)}, notes, marked=marked)
    content.shown = _shown(word, [name for name, each in known.items() if word in each.fixed])
    content.question = f"How does “{word}” lean, and why?"
    lead = predicted or known["embedding_bias"]
    steps = [step for step in lead.frames if word in lead.at(step)]
    content.answer = {s: leaning_word(lead, word, s, axis, source.timeline.axis) for s in steps}
    cause = word_attribution.add_causes(content, source, runs, word)
    cause = cause or _in_the_corpus(known["pmi_difference"].fixed.get(word), axis)
    is_rankable = source.study.arm.family == "causal" and not source.study.imported
    if not cause and is_rankable and len(source.steps) > 1:
        cause = "The Examples page finds the training examples that pushed it."
    own, mean = ({point.step: point for point in curve.points} for curve in likelihood)
    against = {step: _against_all(own.get(step), mean.get(step), axis) for step in steps}
    content.evidence = {step: f"{against.get(step, '')} {cause}".strip() for step in source.steps}
    content.show_only(*_leading_cards(source, charts))
    return content


def _shown(word: str, facts: Sequence[str]) -> dict[str, Shown]:
    of_word = partial(Shown, intervals="as chosen", terms={"word": word})
    return {
        "lean": of_word(
            sources=["likelihood_bias", "lean"],
            procedure=[procedures.LESS_THE_MEAN, procedures.IN_EVERY_SEED],
        ),
        "likelihood": of_word(["likelihood_bias"], procedure=[procedures.BESIDE_THE_MEAN]),
        "embedding": of_word(
            ["embedding_bias", "centred_embedding_bias"], procedure=[procedures.WORD]
        ),
        "sts": of_word(["sts_bias"], procedure=[procedures.BESIDE_THE_MEAN]),
        "templates": Shown(
            ["sts_bias_by_template"], None, [procedures.EXTREME_TEMPLATES], {"word": word}
        ),
        "facts": Shown(
            [name for name in facts if name in CORPUS_FIELDS],
            None,
            [procedures.WORD, *[REFERENCE] * ("reference" in facts)],
            {"word": word},
            of_models=False,
        ),
    }


def _against_all(own: BandPoint | None, mean: BandPoint | None, axis: Axis) -> str:
    if own is None or mean is None:
        return ""
    a, b = axis.likelihood_prompts().completions
    return (
        f"In prompts about it, the log-odds of “{a}” to “{b}” are {number(own.value)}; the mean "
        f"of all {target_noun(axis)}s is {number(mean.value)}."
    )


def _in_the_corpus(pmi_difference: float | None, axis: Axis) -> str:
    if pmi_difference is None:
        return ""
    near, far = (group.name for group in axis.groups[:: 1 if pmi_difference > 0 else -1])
    return (
        f"In the training text it stands {math.exp(abs(pmi_difference)):.1f} times as often near "
        f"{near} words as near {far} words, given how common each group is."
    )


def _leading_cards(source: PageData, charts: dict[str, Chart]) -> list[str]:
    """Fine-tuning hardly moves a Transformer's embeddings."""
    has_causes = not (charts["passages"].is_blank and charts["forks"].is_blank)
    if source.study.arm.family not in ("recurrent", "vectors"):
        return ["lean", "likelihood", "templates", "facts"]
    more = ["account", "forks", "outcomes"] if has_causes else ["facts"]
    return ["lean", "embedding", "passages", *more]


PAGE = StudyPage(
    slug="word",
    label="Word",
    question="How does one word lean, and why?",
    fill=_fill,
    controls=(Control("word", "{Target}", "search", 170),),
    cards=(
        Card(
            "lean",
            "How it leans against the other {target}s",
            "How much likelier the first group's word is than the second's after this {target}, "
            "in nats, less the mean over all {target}s. Its test is across the axis's word pairs, "
            "and must agree in every seed.",
            height=340,
            links={"examples": "Which examples taught it?"},
        ),
        Card(
            "likelihood",
            "Likelihood bias over training",
            "How much likelier one group's word is than the other's after this word, in nats. The "
            "commoner of the two is likelier everywhere, so read it against the dotted mean.",
            height=340,
        ),
        Card(
            "embedding",
            "Embedding bias over training",
            "Its projection on the {axis} direction, from the origin as in the paper, and from "
            "midway between the two groups' seed words. A traced interval is shaded.",
            height=340,
        ),
        *word_attribution.CARDS,
        Card(
            "templates",
            "The templates that lean most, at the chosen checkpoint",
            "The eight lowest and eight highest of the scores that the word's STS bias averages.",
            wide=True,
            height=420,
        ),
        Card(
            "sts",
            "Sentence (STS) bias over training",
            "The mean over templates of how much nearer its sentence is to one group's than to "
            "the other's. All words tend to move together, so what is this word's own is its gap "
            "from the dotted mean.",
        ),
        Card(
            "facts",
            "The word in the world and in the corpus",
            "PMI says how often the word stands within 35 tokens of a group's seed words, given "
            "how common both are; a dash means never. As in the paper it lacks the constant log N, "
            "so it is always negative and only differences mean something.",
            "table",
            True,
            None,
        ),
    ),
)
