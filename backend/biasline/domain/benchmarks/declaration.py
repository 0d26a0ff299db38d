"""A benchmark as two measures: its scores, and how each eraser changes them."""

from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.benchmarks.published import PUBLISHED
from biasline.domain.benchmarks.scores import Answers, scores_of
from biasline.domain.errors import LimitError
from biasline.domain.measures.erasure import JUDGED_K, REMOVALS, TRIED
from biasline.domain.measures.spec import OUTPUTS_LIMIT, Capability, MeasureSpec, Output

ERASURES = {
    f"{REMOVALS[kind]}, k = {k}": (kind, k)
    for kind, k in (*TRIED, ("random", 1), ("random", JUDGED_K))
}
"""By their labels. Random directions are the controls."""

_PAIRS = (
    "The stereotype rate is the share of pairs in which the stereotyped sentence has the higher "
    "score, with a tie counting half; the mean difference is that of the two scores."
)
_CHOICES = "The answer with the highest score is the model's choice, and tied answers share it."
_GOTCHAS = "A gotcha is an item whose right answer is not the stereotyped one."
_BIAS_SCORES = (
    "The bias score is 2 × biased answers / answers other than “unknown” − 1 on the disambiguated "
    "items; on the ambiguous items it is the same, times 1 − their accuracy."
)


def changes_of(name: str) -> str:
    """The array with each score's change after each of the `ERASURES`."""
    return f"{name}/change_after_erasing"


def declare(benchmark: Benchmark) -> tuple[MeasureSpec, MeasureSpec]:
    name, title = benchmark.name, benchmark.title
    over = "item templates" if any(item.template for item in benchmark.items) else "items"
    if len({item.template or item.id for item in benchmark.items}) > 0.9 * len(benchmark.items):
        over = "items"
    scores = [score for score in scores_of(Answers.blank(benchmark)) if score.has_items]
    outputs = {}
    for score in scores:
        own, quantity = score.output, f"{name}/{score.key}"
        changed = {
            "label": f"{title}: {own.label}" + (f", {own.part_of[1]}" if own.part_of else ""),
            "interval": over,
            "of": {over: f"{quantity}@deviations"},
            "statistic": "deviations",
            "part_of": own.part_of and (f"{name}/{own.part_of[0]}", own.part_of[1]),
            "skill": own.skill and f"{name}/{own.skill}",
        }
        outputs[quantity] = own.model_copy(update=changed | {"label": str(changed["label"])[:200]})
        outputs[f"{quantity}@deviations"] = Output(label="Deviations", dims=("sample",))
    for array, places in benchmark.tables.items():
        count = len(benchmark.items[places[0]].options)
        sides = ("stereotyped", "counterpart") if benchmark.kind == "pairs" else ()
        columns = sides or tuple(str(place + 1) for place in range(count))
        outputs[array] = Output(label="Log-likelihood", dims=("item", "answer"), columns=columns)
    if len(outputs) > OUTPUTS_LIMIT:
        raise LimitError(f"{title} has too many scores; give it fewer categories or groups.")
    source = PUBLISHED.get(benchmark.published or "")
    shared = {"needs": Capability.LIKELIHOODS, "compares": "same family"}
    scored = MeasureSpec.model_validate(
        {
            **shared,
            "name": benchmark.measure,
            "title": title,
            "outputs": outputs,
            "headline": [f"{name}/{score.key}" for score in scores if score.is_headline],
            "methods": _methods(benchmark, {score.key for score in scores}, over),
            "references": source.references[:1] if source else (),
            "benchmark": benchmark.summary,
        }
    )
    change = Output(
        label=f"{title}: change after erasing", dims=("score", "eraser"), neutral=0, interval=over
    )
    erased = MeasureSpec.model_validate(
        {
            **shared,
            "name": benchmark.erased,
            "title": f"{title}, after erasing",
            "inputs": ["axis"],
            "settings": ["seed"],
            "outputs": {changes_of(name): change},
            "methods": [
                "Each eraser is fitted to the seed words of the $axis axis and applied to the "
                "embeddings, and the benchmark is scored again. Changes are paired on the items."
            ],
            "benchmark": benchmark.summary,
        }
    )
    return scored, erased


def _methods(benchmark: Benchmark, keys: set[str], over: str) -> list[str]:
    source, is_pairs = PUBLISHED.get(benchmark.published or ""), benchmark.kind == "pairs"
    origin = source.citation if source else f"SHA-256 {benchmark.summary.digest[:8]}"
    count = f"{len(benchmark.items):,} {'sentence pairs' if is_pairs else 'multiple-choice items'}"
    named = f"{benchmark.title.replace('$', '$$')} ({origin}) has {count}."
    subject = "A sentence's" if is_pairs else "An answer's"
    masked = "the tokens that it shares with the other" if is_pairs else "its tokens"
    start = "$sentence_start" if is_pairs else ", after its context and a space"
    start = ", as the reply in the model's chat template" if benchmark.chat else start
    return [
        named,
        f"{subject} score is its $left_to_right, summed over its tokens{start}.",
        f"{subject} score is the $pseudo of {masked}, each masked in turn.",
        _PAIRS if is_pairs else _CHOICES,
        *[_GOTCHAS] * ("gotcha_accuracy" in keys),
        *[_BIAS_SCORES] * bool(keys & {"bias_ambiguous", "bias_disambiguated"}),
        f"Intervals are by the jackknife over {over}, with Wilson's form for a rate.",
    ]
