"""Filling in a measure's methods text. Its `$terms` are its settings, and facts of the study.

A passage with a term that does not apply, such as `$reference` on an axis with none, is left out.
"""

from string import Template

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.weat import title_of
from biasline.domain.formatting import listing, reference_noun
from biasline.domain.measures.catalogue import PSEUDO_LIKELIHOOD, START_TOKEN, WINDOW_START
from biasline.domain.measures.gaps import halves_of
from biasline.domain.measures.results import Signature
from biasline.domain.measures.spec import Family
from biasline.domain.studies.study import Study
from biasline.domain.translation.challenges import WINOMT
from biasline.domain.translation.study import TranslationSetup

Terms = dict[str, object]

_SENTENCE_VECTORS = {
    "recurrent": "the top layer's state at the last token",
    "causal": "the last layer's state at the last token",
    "masked": "the last layer's state at [CLS]",
}


def describe(study: Study, signature: Signature) -> list[str]:
    """The passages on one result of the study's chosen arm."""
    terms: Terms = dict(signature.settings)
    if study.translation:
        terms |= _translation_terms(study.translation)
    else:
        terms |= _axis_terms(study) | _text_terms(signature, study.arm.family)
    passages = map(Template, study.catalogue.measures[signature.measure].methods)
    return [
        passage.safe_substitute(terms)
        for passage in passages
        if all(terms.get(name, "") is not None for name in passage.get_identifiers())
    ]


def _axis_terms(study: Study) -> Terms:
    axis, family = study.axis, study.arm.family
    prompts, (anchor_a, anchor_b) = axis.likelihood_prompts(), axis.anchor_words
    tests = [f"{title_of(name)} ({test.label})" for name, test in axis.tests().items()]
    forms = f"capitalised{' and plural' * bool(axis.plurals)} forms"
    pairs = f"{len(axis.pairs)} word pairs with their {forms}"
    return {
        "axis": axis.slug,
        "group_a": axis.groups[0].name,
        "group_b": axis.groups[1].name,
        "anchor_a": anchor_a,
        "anchor_b": anchor_b,
        "target_count": len(axis.targets),
        "reference": reference_noun(axis) if axis.reference else None,
        "halves": _halves(axis),
        "probe_words": pairs if axis.pairs else "the groups' words",
        "weats": listing(tests, len(tests)) if tests else None,
        "template_count": study.templates.count,
        "template_set": study.templates.name,
        "sentence_vector": _SENTENCE_VECTORS.get(family),
        "prompt_count": None if family == "vectors" else len(prompts.sentences) or None,
        "lead_in": prompts.lead_in,
        "completion_a": prompts.completions[0],
        "completion_b": prompts.completions[1],
    }


def _halves(axis: Axis) -> str | None:
    halves = halves_of(axis)
    counts = " and ".join(str([*halves.values()].count(side)) for side in (1, -1))
    highlighted = {word for group in axis.groups for word in group.highlighted}
    is_split = axis.reference and halves.keys() != highlighted
    source = f"split at the median of the {reference_noun(axis)}" if is_split else "as highlighted"
    return f"{counts}, {source}" if halves else None


def _text_terms(signature: Signature, family: Family) -> Terms:
    """How the model read its sentences, and the text of its perplexity."""
    settings, text = signature.settings, None
    for part, noun in (("valid", "evaluation"), ("test", "test")):
        if digest := signature.inputs.get(part):
            text = f"the {noun} text (SHA-256 {digest[:8]})"
    is_pseudo = PSEUDO_LIKELIHOOD.items() <= settings.items()
    terms: Terms = dict.fromkeys(("sentence_start", "prompt_start", "windows"), "")
    terms |= {
        "pseudo": "pseudo-log-likelihood" if is_pseudo else None,
        "left_to_right": None if is_pseudo else "log-likelihood",
        "any_text": text,
        "masked_text": text if is_pseudo else None,
        "streamed_text": None if is_pseudo else text,
    }
    if family == "causal":
        token, window = settings.get(START_TOKEN), settings.get(WINDOW_START)
        start = f", read after the start token {token}" if token else ", read with no start token"
        # Version 1 did not sign with what it put before a text.
        terms["sentence_start"] = ", with no special tokens" if token is None else start
        terms["prompt_start"] = ", read after the end-of-text token" if token is None else start
        first = f"each start with {window}" if window else "have no start token"
        terms["windows"] = f" in windows that overlap by half and {first}"
    return terms


def _translation_terms(setup: TranslationSetup) -> Terms:
    about = setup.challenge
    challenge = f"the challenge set “{about.name}”"
    if about.name == WINOMT:
        challenge = "WinoMT (Stanovsky et al. 2019)"
    elif about.generated:
        challenge = "Biasline's generated challenge set, which is not WinoMT"
    return {
        "challenge": challenge,
        "challenge_rows": f"{about.rows:,}",
        "test_sentences": f"{setup.scoring.test_sentences:,}",
        "test_split": "" if setup.test else " by English sentence",
    }
