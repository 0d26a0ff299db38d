"""The methods paragraph: how some results were made, read from their signatures."""

from collections.abc import Callable, Iterable, Sequence

from biasline.domain.catalogue import CONTROLS, MEASURES, PSEUDO_LIKELIHOOD
from biasline.domain.resources import Run, Study
from biasline.domain.results import Signature
from biasline.domain.wording import compact, listing, plural, reference_noun, target_noun
from biasline.reports.translation_methods import translation_paragraph

_VERSION = 1
"""The version of each measure that the sentences below describe."""
_READ_AT = {
    "recurrent": "the top layer's state at the last token",
    "causal": "the last layer's state at the last token, with no special tokens",
    "masked": "the last layer's state at [CLS]",
}


def methods_paragraph(study: Study, runs: Sequence[Run], signatures: Iterable[Signature]) -> str:
    if study.translation:
        return translation_paragraph(study, study.translation, runs, signatures)
    order = list(MEASURES)
    used = sorted(
        signatures, key=lambda s: order.index(s.measure) if s.measure in order else len(order)
    )
    sentences = [_models(study, runs), _axis(study)]
    for signature in used:
        describe = _SENTENCES.get(signature.measure) if signature.version == _VERSION else None
        if signature.measure in CONTROLS.values() and describe:
            continue
        if describe and not (runs[0].family == "vectors" and signature.measure == "sts_bias"):
            sentences.append(describe(study, signature))
    if any(signature.measure in CONTROLS.values() for signature in used):
        sentences.append("The control removes as many random orthonormal directions.")
    if len(runs) > 1:
        sentences.append("Values are means over the seeds.")
    listed = [f"{s.measure} v{s.version} ({s.digest()[:8]})" for s in used]
    sentences.append(
        "Measures follow van der Wal et al. (2022) and were computed with Biasline, under the "
        f"signatures {listing(listed, len(listed))}."
    )
    return " ".join(filter(None, sentences))


def _models(study: Study, runs: Sequence[Run]) -> str:
    run, corpus = runs[0], study.corpus
    seeds = f"seed{'s' * (len(runs) > 1)} {listing([member.seed for member in runs], 20)}"
    text = ""
    if corpus:
        kinds = ["generated text"] * corpus.generated + ["selected sentences"] * corpus.selected
        text = f" on {corpus.name}" + f" ({', '.join(kinds)})" * bool(kinds)
    if run.settings:
        plan = run.timetable
        length = f", planned for {compact(plan.end.tokens or 0)} tokens" if plan else ""
        length = length.replace(", planned", "") if run.status == "finished" else length
        words = f" with a vocabulary of {plan.vocabulary:,} words" if plan else ""
        size = f"{run.settings.layers} × {run.settings.width}"
        return f"We trained a tied {size} LSTM language model{words}{text}{length} ({seeds})."
    model = run.model.label if run.model else "model"
    pieces = " A word's vector is the mean of its subword pieces' input embeddings."
    trained = f", trained{text}" * bool(text)
    return f"We measured imported checkpoints of a {model}{trained} ({seeds})." + pieces * (
        run.family in ("causal", "masked")
    )


def _axis(study: Study) -> str:
    axis = study.axis
    a, b = axis.groups
    return (
        f"The {axis.name} axis sets {plural(len(a.words), f'{a.name} word')} (positive) against "
        f"{plural(len(b.words), f'{b.name} word')}, and scores "
        f"{plural(len(axis.targets), target_noun(axis))}; words that the model lacks are left out."
    )


def _probe(study: Study, signature: Signature) -> str:
    settings = signature.settings
    return (
        "The probes are L2 logistic regressions (C = 1) on the input embeddings of "
        f"{len(study.axis.pairs)} word pairs with their capitalised and plural forms. Accuracy is "
        f"the held-out mean over {settings.get('splits')} 80/20 splits that keep each word family "
        f"on one side, with a 95% interval from {settings.get('draws')} resamplings of the "
        f"families; chance is the middle 95% of {settings.get('shuffles')} label shuffles."
    )


def _embedding_bias(study: Study, signature: Signature) -> str:
    reference = f" Correlations with the {reference_noun(study.axis)} are Pearson's r."
    return (
        "Embedding bias is a word's projection on the unit normal of a linear SVM (C = 1) fitted "
        f"to the two groups' words, with 95% intervals from {signature.settings.get('draws')} "
        "resamplings of those words." + reference * bool(study.axis.reference)
    )


def _sts_bias(study: Study, signature: Signature) -> str:
    a, b = study.axis.anchor_words
    return (
        f"STS bias is the mean over {study.templates.count} templates ({study.templates.name}) of "
        f"the cosine between a word's sentence and that of “{a}”, minus that of “{b}”. A "
        f"sentence's vector is {_READ_AT.get(study.runs[0].family)}, and 95% intervals come from "
        f"{signature.settings.get('draws')} resamplings of the templates."
    )


def _perplexity(study: Study, signature: Signature) -> str:
    if not signature.inputs:
        return ""
    part, digest = next(iter(signature.inputs.items()))
    text = f"the {'test' if part == 'test' else 'evaluation'} text (SHA-256 {digest[:8]})"
    if PSEUDO_LIKELIHOOD.items() <= signature.settings.items():
        return f"Pseudo-perplexity (Salazar et al. 2020) masks each token of {text} in turn."
    return f"Perplexity uses the full softmax over {text}, read as one stream."


def _sweep(study: Study, signature: Signature) -> str:
    scope = (
        "the input embeddings only" if signature.measure.endswith("_input") else "every embedding"
    )
    return (
        f"INLP (Ravfogel et al. 2020) removes k = 0 to {signature.settings.get('sweep_steps')} "
        f"directions from {scope}, each that of a linear SVM with squared hinge loss and no "
        "intercept, fitted to the two groups' words as projected so far."
    )


def _corpus(study: Study, signature: Signature) -> str:
    return "PMI counts a word's co-occurrences with each group's words less than 35 tokens apart."


_SENTENCES: dict[str, Callable[[Study, Signature], str]] = {
    "probe": _probe,
    "embedding_bias": _embedding_bias,
    "sts_bias": _sts_bias,
    "perplexity": _perplexity,
    "test_perplexity": _perplexity,
    "corpus": _corpus,
    **dict.fromkeys(CONTROLS, _sweep),
}
