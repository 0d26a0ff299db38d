"""A benchmark as two measures: its scores, and how each eraser changes them."""

from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.benchmarks.scores import Answers, scores_of
from biasline.domain.errors import LimitError
from biasline.domain.measures.erasure import JUDGED_K, REMOVALS, TRIED
from biasline.domain.measures.spec import OUTPUTS_LIMIT, Capability, MeasureSpec, Output

ERASURES = {
    f"{REMOVALS[kind]}, k = {k}": (kind, k)
    for kind, k in (*TRIED, ("random", 1), ("random", JUDGED_K))
}
"""By their labels. Random directions are the controls."""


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
    shared = {"needs": Capability.LIKELIHOODS, "compares": "same family"}
    scored = MeasureSpec.model_validate(
        {
            **shared,
            "name": benchmark.measure,
            "title": title,
            "outputs": outputs,
            "headline": [f"{name}/{score.key}" for score in scores if score.is_headline],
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
            "benchmark": benchmark.summary,
        }
    )
    return scored, erased
