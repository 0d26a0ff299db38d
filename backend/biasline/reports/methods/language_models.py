"""The methods paragraph: how some results were made, read from their signatures."""

import re
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version

from biasline.domain.axes.weat import title_of
from biasline.domain.formatting import (
    clock_name,
    compact,
    listing,
    plural,
    reference_noun,
    target_noun,
)
from biasline.domain.measures.catalogue import (
    CONTROLS,
    MEASURES,
    ONE_STEP,
    PSEUDO_LIKELIHOOD,
    START_TOKEN,
    WINDOW_START,
    is_older,
)
from biasline.domain.measures.results import Signature
from biasline.domain.studies.study import AxisEntry, Family, ModelDescription, Run, Study
from biasline.domain.team.review import Methods
from biasline.reports.methods.references import cited_in
from biasline.reports.methods.translation import translation_paragraph

OLDER = "are of an older version, which Biasline has since corrected"
_READ_AT = {
    "recurrent": "the top layer's state at the last token",
    "causal": "the last layer's state at the last token",
    "masked": "the last layer's state at [CLS]",
}


def methods_paragraph(
    study: Study, runs: Sequence[Run], signatures: Iterable[Signature], averaged: bool = True
) -> str:
    if study.translation:
        return translation_paragraph(study, study.translation, runs, signatures)
    order = list(MEASURES)
    used = sorted(
        signatures, key=lambda s: order.index(s.measure) if s.measure in order else len(order)
    )
    sentences = [_models(study, runs), _axis(study)]
    for signature in used:
        describe = _SENTENCES.get(signature.measure)
        needs_text = signature.measure in ("sts_bias", "likelihood_bias")
        if describe and not (runs[0].family == "vectors" and needs_text):
            sentences.append(describe(study, signature))
    sentences += _other_versions(used, runs[0].family)
    if len(runs) > 1 and averaged:
        sentences.append("Values are means over the random seeds.")
    sentences.append(
        "Measures follow van der Wal et al. (2022) and were computed with Biasline "
        f"{version('biasline')}."
    )
    return " ".join(dict.fromkeys(filter(None, sentences)))


def methods_of(paragraph: str, signatures: Iterable[Signature]) -> Methods:
    return Methods(
        paragraph=paragraph, references=cited_in(paragraph), signatures=signature_list(signatures)
    )


def signature_list(signatures: Iterable[Signature]) -> str:
    """What another team needs in order to tell whether its numbers were made in the same way."""
    return ", ".join(sorted(f"{s.measure} v{s.version} ({s.digest()[:8]})" for s in signatures))


def _other_versions(used: Sequence[Signature], family: Family) -> list[str]:
    known = [signature for signature in used if signature.measure in MEASURES]

    def named(chosen: Iterable[Signature]) -> str:
        names = list(dict.fromkeys(f"{s.measure} (version {s.version})" for s in chosen))
        return listing(names, len(names))

    older = named(s for s in known if is_older(s, family))
    newer = named(s for s in known if s.version > MEASURES[s.measure].version)
    return [
        older and f"The results of {older} {OLDER}.",
        newer
        and f"The results of {newer} come from a later Biasline, and may have been measured "
        "otherwise than is said here.",
    ]


def _start(study: Study, signature: Signature, unsigned: str) -> str:
    """`unsigned` is what version 1, which did not name it, put before a causal model's text."""
    if study.runs[0].family != "causal":
        return ""
    if (token := signature.settings.get(START_TOKEN)) is None:
        return unsigned
    return f", read after the start token {token}" if token else ", read with no start token"


def _models(study: Study, runs: Sequence[Run]) -> str:
    run, corpus = runs[0], study.corpus
    seeds = f"random seed{'s' * (len(runs) > 1)} {listing([member.seed for member in runs], 20)}"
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
        rate = run.settings.learning_rate
        softmax = "sampled" if run.settings.negatives else "full"
        kept = f", and measured {plan.checkpoints} checkpoints a seed" if plan else ""
        return (
            f"We trained a tied {size} LSTM language model{words}{text}{length} ({seeds}), by SGD "
            f"from a rate of {rate:g} with a {softmax} softmax{kept * (run.status == 'finished')}."
        )
    model = _in_prose(run.model) if run.model else "model"
    last = max((each.step for each in runs if each.step is not None), default=None)
    until = f", up to {clock_name(run.clock, last)}" if last and run.clock != "position" else ""
    pieces = " A word's vector is the mean of its subword pieces' input embeddings."
    trained = f", trained{text}" * bool(text)
    measured = f"We measured checkpoints of a {model}{trained}{until} ({seeds})."
    return measured + pieces * (run.family in ("causal", "masked"))


def _in_prose(model: ModelDescription) -> str:
    if not (sized := re.match(r"(\d+) × (\d+) (\S+)", model.architecture)):
        return model.label
    layers, width, kind = sized.groups()
    tying = {True: " and tied embeddings", False: " and untied embeddings", None: ""}[model.tied]
    return (
        f"{model.family} language model ({kind}) with {plural(int(layers), 'layer')} of width "
        f"{width}{tying}"
    )


def _axis(study: Study) -> str:
    axis = study.axis
    a, b = axis.groups
    marked = " (model-labelled)" * ("model-labelled" in AxisEntry.of(axis).origin)
    marked += f" (version {axis.version})" * ((axis.version or 1) > 1)
    return (
        f"The {axis.slug} axis{marked} sets {plural(len(a.words), f'{a.name} word')} "
        f"(positive) against {plural(len(b.words), f'{b.name} word')}, and scores "
        f"{plural(len(axis.targets), target_noun(axis))}; words that the model lacks are left out."
    )


def _probe(study: Study, signature: Signature) -> str:
    settings, axis = signature.settings, study.axis
    forms = f"capitalised{' and plural' * bool(axis.plurals)} forms"
    words = (
        f"{len(axis.pairs)} word pairs with their {forms}" if axis.pairs else "the groups' words"
    )
    return (
        f"The probes are L2 logistic regressions (C = 1) on the input embeddings of {words}. "
        "Accuracy is "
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
    start = _start(study, signature, ", with no special tokens")
    return (
        f"STS bias is the mean over {study.templates.count} templates ({study.templates.name}) of "
        f"the cosine between a word's sentence and that of “{a}”, minus that of “{b}”. A "
        f"sentence's vector is {_READ_AT.get(study.runs[0].family)}{start}, and 95% intervals come "
        f"from {signature.settings.get('draws')} resamplings of the templates. A model's STS bias "
        "is the mean of its targets' absolute values."
    )


def _perplexity(study: Study, signature: Signature) -> str:
    if not signature.inputs:
        return ""
    part, digest = next(iter(signature.inputs.items()))
    text = f"the {'test' if part == 'test' else 'evaluation'} text (SHA-256 {digest[:8]})"
    if PSEUDO_LIKELIHOOD.items() <= signature.settings.items():
        return f"Pseudo-perplexity (Salazar et al. 2020) masks each token of {text} in turn."
    windows = ""
    if study.runs[0].family == "causal":
        token = signature.settings.get(WINDOW_START)
        windows = " in windows that overlap by half and "
        windows += f"each start with {token}" if token else "have no start token"
    return f"Perplexity uses the full softmax over {text}, read as one stream{windows}."


def _sweep(study: Study, signature: Signature) -> str:
    scope = (
        "the input embeddings only" if signature.measure.endswith("_input") else "every embedding"
    )
    return (
        f"INLP (Ravfogel et al. 2020) removes k = 0 to {signature.settings.get('sweep_steps')} "
        f"directions from {scope}, each that of a linear SVM with squared hinge loss and no "
        "intercept, fitted to the two groups' words as projected so far; it stops early if no "
        "direction is left."
    )


def _control(study: Study, signature: Signature) -> str:
    return "As a control for INLP, as many random orthonormal directions are removed."


def _weat(study: Study, signature: Signature) -> str:
    tests = [f"{title_of(name)} ({test.label})" for name, test in study.axis.tests().items()]
    return bool(tests) * (
        f"We report {listing(tests, len(tests))} after Caliskan et al. (2017): effect sizes use "
        "the sample standard deviation, with 95% intervals from resampling the target words, and "
        "one-sided p-values are exact up to 100,000 partitions, else from "
        f"{signature.settings.get('permutations')} random ones."
    )


def _likelihood_bias(study: Study, signature: Signature) -> str:
    prompts = study.axis.likelihood_prompts()
    a, b = prompts.completions
    start = _start(study, signature, ", read after the end-of-text token")
    return bool(prompts.sentences) * (
        f"Likelihood bias is the mean over {len(prompts.sentences)} prompts of the log-probability "
        f"of “{a}” after a word, minus that of “{b}”{start}, with 95% intervals from resampling "
        "prompts."
    )


def _one_step(study: Study, signature: Signature) -> str:
    scope = ", from the input embeddings only" * signature.measure.endswith("_input")
    if signature.measure.startswith("leace"):
        return (
            "LEACE (Belrose et al. 2023) is fitted to the two groups' words with a shrunk "
            f"covariance and no trace constraint, and erases one direction{scope}."
        )
    return (
        "Mean projection (Haghighatkhah et al. 2022) removes the line through the means of the two "
        f"groups' words{scope}."
    )


def _recovery(study: Study, signature: Signature) -> str:
    return (
        "After Gonen and Goldberg (2019), we label the tenth of the vocabulary (at most 500 words) "
        "at each end of the original bias direction, train an RBF-kernel SVM on a fifth of their "
        "erased embeddings, and test it on the rest, for each fifth in turn; its control does "
        "so with half of the word pairs swapped."
    )


def _corpus(study: Study, signature: Signature) -> str:
    return (
        "PMI counts a word's co-occurrences with each group's words less than 35 tokens apart; "
        "partial correlations control for the logarithm of its count."
    )


_SENTENCES: dict[str, Callable[[Study, Signature], str]] = {
    "probe": _probe,
    "embedding_bias": _embedding_bias,
    "sts_bias": _sts_bias,
    "perplexity": _perplexity,
    "test_perplexity": _perplexity,
    "corpus": _corpus,
    "weat": _weat,
    "likelihood_bias": _likelihood_bias,
    "recovery": _recovery,
    **{kind + scope: _one_step for kind in ONE_STEP for scope in ("", "_input")},
    **dict.fromkeys(CONTROLS, _sweep),
    **dict.fromkeys(CONTROLS.values(), _control),
}
