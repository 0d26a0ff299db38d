"""Word: why this word?"""

from biasline.analysis.bands import band
from biasline.domain.errors import NotFoundError
from biasline.figures.chart import Chart, Scene, direction, table
from biasline.figures.curves import Curve
from biasline.figures.pages.base import Card, Choice, Content, Control, PageData, StudyPage
from biasline.figures.pages.study import word_attribution
from biasline.figures.palette import BLUE, GREEN, GREY
from biasline.figures.quantities import LIKELIHOOD_ARRAYS, TARGET_ARRAYS, quantities
from biasline.figures.word import mean_curve, template_chart, word_curve


def _fill(source: PageData) -> Content:
    axis = source.axis
    default = next(iter(axis.groups[1].highlighted[1:]), axis.targets[0])
    word = source.view.word if source.view.word in axis.targets else None
    word = word or default
    runs = source.load(
        arrays=(*TARGET_ARRAYS, *LIKELIHOOD_ARRAYS, "sts_bias_by_template"),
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
    charts = {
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
    charts["sts"].title = f"Sentence (STS) bias of “{word}” over training"
    charts["likelihood"].title = f"Likelihood bias of “{word}” over training"
    charts["templates"].title = f"The templates that lean most for “{word}”"
    fixed = [q for q in quantities(runs, axis, source.corpus()).values() if q.fixed]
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
    word_attribution.add_causes(content, source, runs, word)
    return content


PAGE = StudyPage(
    slug="word",
    label="Word",
    question="Why this word?",
    fill=_fill,
    measures=("embedding_bias", "sts_bias", "likelihood_bias", "corpus"),
    controls=(Control("word", "{Target}", "search", 220),),
    cards=(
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
        Card(
            "embedding",
            "Embedding bias over training",
            "Its projection on the {axis} direction, from the origin as in the paper, and from "
            "midway between the two groups' seed words. A traced interval is shaded.",
            actions=word_attribution.ACTIONS,
        ),
        *word_attribution.CARDS,
        Card(
            "sts",
            "Sentence (STS) bias over training",
            "The mean over templates of how much nearer its sentence is to one group's than to "
            "the other's. All words tend to move together, so what is this word's own is its gap "
            "from the dotted mean.",
        ),
        Card(
            "likelihood",
            "Likelihood bias over training",
            "How much likelier one group's word is than the other's after this word, in nats. The "
            "commoner of the two is likelier everywhere, so read it against the dotted mean.",
            links={"examples": "Which examples taught it?"},
        ),
        Card(
            "templates",
            "The templates that lean most, at the chosen checkpoint",
            "The eight lowest and eight highest of the scores that the word's STS bias averages.",
            wide=True,
            height=420,
        ),
    ),
)
