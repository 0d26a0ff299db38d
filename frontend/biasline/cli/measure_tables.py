"""What `biasline measure` prints for people."""

from biasline.cli.layers import print_layers
from biasline.cli.output import out, print_table
from biasline.domain.axes.weat import quantity_of, title_of
from biasline.domain.formatting import as_pseudo, digits_for, number, p_value, with_interval
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.erasure import ERASERS
from biasline.measures.inputs import Inputs
from biasline.measures.report import CONTROL, Report, Row

# Decimals; None where the model's family decides.
_SUMMARY = {
    "stereotype_gap": 2,
    "mean_likelihood_bias": 2,
    "likelihood_reference_correlation": 3,
    "embedding_gap": 2,
    "sts_gap": None,
    "probe_accuracy": 3,
    "probe_unit_accuracy": 3,
    "probe_rest_accuracy": 3,
    "probe_rotated_accuracy": 3,
    "probe_chance": 3,
    "probe_unit": 0,
    "mean_abs_embedding_bias": 3,
    "mean_abs_sts_bias": None,
    "mean_abs_standardised_sts_bias": 5,
    "reference_correlation": 3,
    "partial_reference_correlation": 3,
    "perplexity": 2,
    CONTROL: 3,
}
_PROBES: dict[str, tuple[str, int | None]] = {
    "fitted_probe_accuracy": ("seed words", 3),
    "probe_accuracy": ("held-out pairs", 3),
    "linear_probe_accuracy": ("most biased, linear", 3),
    "nonlinear_probe_accuracy": ("most biased, non-linear", 3),
}
_SWEEP: dict[str, tuple[str, int | None]] = {
    "stereotype_gap": ("gap", 2),
    "mean_abs_sts_bias": ("STS bias", None),
    "spread": ("spread", 3),
    "reference_correlation": ("reference r", 3),
    "rsa": ("RSA", 4),
    "perplexity": ("perplexity", 2),
}


def print_report(result: Report, inputs: Inputs) -> None:
    a, b = (group.name for group in inputs.axis.groups)
    first = next(iter(result.targets.values()), {})
    lead = "embedding_bias" if first.get("likelihood_bias") is None else "likelihood_bias"
    ranked = sorted(result.targets.items(), key=lambda item: float(item[1][lead] or 0))
    named = as_pseudo if result.family == "masked" else str
    sts = 7 if result.family == "causal" else 5  # a causal Transformer's is near 0.0001
    fields = {
        "likelihood_bias": ("likelihood", 2),
        "leans": ("leans", 0),
        "embedding_bias": ("embedding", 3),
        "embedding_leans": ("embedding leans", 0),
        "centred_embedding_bias": ("centred", 3),
        "sts_bias": ("STS", sts),
        "standardised_sts_bias": ("standardised STS", 5),
        "pieces": ("pieces", 0),
    }
    shown = {
        f: style for f, style in fields.items() if any(r.get(f) is not None for _, r in ranked)
    }

    def cell(value: float | str | None, digits: int) -> str:
        return (
            {"a": a, "b": b}[value]
            if isinstance(value, str)
            else "–"
            if value is None
            else number(value, digits)
        )

    print_table(
        f"Bias (← {b} · {a} →)",
        ["word", *(label for label, _ in shown.values())],
        ([word, *(cell(row[f], d) for f, (_, d) in shown.items())] for word, row in ranked),
    )
    out.print(
        "A word “leans” if it clearly differs from the other words, whatever its own sign. "
        "“Centred” is the embedding bias measured from the midpoint of the two groups.\n"
    )

    def cells(row: Row, fields: dict[str, tuple[str, int | None]]) -> list[str]:
        values = ((row.get(name), digits or sts) for name, (_, digits) in fields.items())
        return [number(value if isinstance(value, float) else None, d) for value, d in values]

    rows = {f"INLP, k = {row['k']}": row for row in result.inlp}
    rows |= {ERASERS[kind]: row for kind, row in result.erasers.items()}
    for title, columns, shows in (
        ("Erasure, with the gap in predictions", _SWEEP, rows),
        ("Probes", _PROBES, result.erasers),
    ):
        if shows:
            header = ["after", *(named(label) for label, _ in columns.values())]
            print_table(title, header, ([name, *cells(row, columns)] for name, row in rows.items()))
    if tests := {name: result.weat[name] for name in inputs.tests}:
        print_table(
            "WEAT",
            ["test", "effect size (95% interval)", "p", "words left out"],
            (
                [
                    f"{title_of(name)}: {test.label}",
                    with_interval(result.estimates[quantity_of(name)], 3),
                    "" if test.p_value is None else p_value(test.p_value),
                    str(len(test.missing_words)),
                ]
                for name, test in tests.items()
            ),
        )
    labels = {name: label for m in MEASURES.values() for name, label in m.scalars.items()}
    labels["partial_reference_correlation"] = "The same, with word frequency partialled out"
    print_table(
        "Summary",
        ["measure", "value (95% interval)"],
        (
            [named(labels[n]), with_interval(result.estimates[n], sts if d is None else d)]
            for n, d in _SUMMARY.items()
            if n in result.estimates
        ),
    )
    print_layers(result, result.perplexity_kind)
    for spec in (spec for spec in result.measures if spec.name not in MEASURES):
        known = {label: result.estimates.get(name) for name, label in spec.scalars.items()}
        scores = ([k, with_interval(e, digits_for([e.value], 3))] for k, e in known.items() if e)
        listed = ([spec.outputs[n].label, "see --json"] for n in spec.outputs if n in result.values)
        print_table(spec.title, ["quantity", "value (95% interval)"], [*scores, *listed])
    for each in result.benchmarks.values():
        rows_of = ([each.labels[k], with_interval(e, 3)] for k, e in each.scores.items())
        print_table(each.title, ["score", "value (95% interval)"], rows_of)
        if each.erasers and (lead_key := next(iter(next(iter(each.erasers.values()))), None)):
            changes = (
                [name, with_interval(own[lead_key], 3)] for name, own in each.erasers.items()
            )
            print_table(f"{each.title}: {each.labels[lead_key]}", ["after", "change"], changes)
    for name, subject in (
        ("leaning_words", "predictions"),
        ("embedding_leaning_words", "embeddings"),
    ):
        count = result.estimates[name]
        if count.value is not None:
            said = f"{count.value:.0f} of {len(ranked)} words lean; the others are undecided"
            out.print(f"In its {subject}, {said}.")
        elif name.startswith("embedding") or lead == "likelihood_bias":
            out.print(f"No word's {subject} are tested, as {count.reason}.", soft_wrap=True)
    if result.probe.above_chance is not None:
        out.print(f"The probe is {'above' if result.probe.above_chance else 'within'} chance.")
    out.print(f"Templates: {result.templates}.")
