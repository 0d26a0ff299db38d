"""Filling in methods text. Its `$terms` are a measure's settings, and facts of the study.

A passage with a term that does not apply, such as `$reference` on an axis with none, is left out.
A term like `$if_seeds` is empty where it applies, and so only chooses the passage.
"""

from collections.abc import Iterable, Mapping
from string import Template

from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.axes.prompts import PRONOUN_PROMPTS
from biasline.domain.axes.templates import BUILTIN, SLOT, STS_B
from biasline.domain.axes.weat import published_tests, quantities_of, title_of
from biasline.domain.formatting import listing, plural, reference_noun, target_noun
from biasline.domain.measures.catalogue import START_TOKEN, WINDOW_START
from biasline.domain.measures.gaps import halves_of
from biasline.domain.measures.results import Signature
from biasline.domain.measures.spec import Family
from biasline.domain.studies.study import AxisEntry, Study, TemplateSet
from biasline.domain.translation.challenges import WINOMT
from biasline.domain.translation.study import TranslationSetup

Terms = dict[str, object]

_PAPER = "van der Wal et al. (2022)"
_SENTENCE_VECTORS = {
    "recurrent": "the top layer's hidden state at its last token",
    "causal": "the last layer's hidden state at its last token",
    "masked": "the last layer's hidden state at [CLS]",
}


def fill(passages: Iterable[str], terms: Mapping[str, object]) -> list[str]:
    return [
        passage.safe_substitute(terms)
        for passage in map(Template, passages)
        if all(terms.get(name, "") is not None for name in passage.get_identifiers())
    ]


def describe(study: Study, signature: Signature) -> list[str]:
    """What a measure says of all its quantities, on one result of the study's chosen arm."""
    methods = study.catalogue.measures[signature.measure].methods
    terms = study_terms(study) | result_terms(study, signature)
    return fill((each for each in methods if isinstance(each, str)), terms)


def study_terms(study: Study, quantities: Iterable[str] = ()) -> Terms:
    """Of its chosen arm, for a chart of `quantities`."""
    if study.translation:
        return _translation_terms(study.translation)
    axis, family, shown = study.axis, study.arm.family, set(quantities)
    tests = [
        f"{title_of(name) if name in published_tests() else 'a test of our own'} ({test.label})"
        for name, test in axis.tests().items()
        if not shown or shown & {*quantities_of([name])}
    ]
    return {
        **_word_terms(axis),
        **_stereotype_terms(axis),
        **_prompt_terms(axis, family),
        "weats": listing(tests, len(tests)) or None,
        "template_count": study.templates.count,
        "template_set": study.templates.name,
        "templates": _templates(study.templates),
        "sentence_vector": _SENTENCE_VECTORS.get(family),
        "perplexity": "pseudo-perplexity" if family == "masked" else "perplexity",
        "if_subwords": "" if family in ("causal", "masked") else None,
        "if_recurrent": "" if family == "recurrent" else None,
    }


def result_terms(study: Study, signature: Signature) -> Terms:
    terms: Terms = {k: f"{v:,}" if type(v) is int else v for k, v in signature.settings.items()}
    if study.translation is None:
        return terms | _text_terms(signature, study.arm.family)
    rows = signature.settings.get("rows")
    if isinstance(rows, int):
        part = "the" if rows == study.translation.challenge.rows else "a fixed sample of"
        terms["challenge_sample"] = f"{part} {rows:,} sentences"
    return terms


def _word_terms(axis: Axis) -> Terms:
    (a, b), (anchor_a, anchor_b), noun = axis.groups, axis.anchor_words, target_noun(axis)
    targets = plural(len(axis.targets), noun)
    if axis.targets == gender_axis().targets:
        targets = f"the {targets} used by {_PAPER}"
    elif "model-labelled" in AxisEntry.of(axis).origin:
        targets += ", using model-labelled word lists"
    forms = f"capitalised{' and plural' * bool(axis.plurals)} forms"
    definitional = (
        f"{len(a.words)} {a.name} and {len(b.words)} {b.name} definitional words (such as "
        f"“{a.words[0]}” and “{b.words[0]}”)"
    )
    pairs = f"{len(axis.pairs)} {a.name}–{b.name} word pairs and their {forms}"
    return {
        "axis": axis.slug,
        "attribute": axis.name,
        "group_a": a.name,
        "group_b": b.name,
        "anchor_a": anchor_a,
        "anchor_b": anchor_b,
        "target": noun,
        "target_plural": plural(2, noun).removeprefix("2 "),
        "target_count": len(axis.targets),
        "targets": targets + f" (version {axis.version} of the lists)" * ((axis.version or 1) > 1),
        "definitional_words": definitional,
        "definitional_units": "pairs" if axis.paired else "words",
        "probe_words": pairs if axis.pairs else definitional,
    }


def _stereotype_terms(axis: Axis) -> Terms:
    values = None
    if axis.reference == gender_axis().reference:
        values = "the percentage of male workers (US Bureau of Labor Statistics)"
    elif axis.reference:
        values = "the reference statistics" + f" (“{axis.reference_name}”)" * bool(
            axis.reference_name
        )
    halves = halves_of(axis)
    is_split = axis.reference and halves.keys() != {w for g in axis.groups for w in g.highlighted}
    examples = [
        f"the stereotypically {group.name} words {listing([f'“{w}”' for w in group.highlighted])}"
        for group in axis.groups
        if group.highlighted
    ]
    return {
        "reference": reference_noun(axis) if axis.reference else None,
        "reference_values": values,
        "if_reference": values and "",
        "half_a": [*halves.values()].count(1) or None,
        "half_b": [*halves.values()].count(-1) or None,
        "split": f"by a median split on {values}" if is_split else "as labelled in the word lists",
        "highlighted": ", and of ".join(examples) or None,
    }


def _prompt_terms(axis: Axis, family: Family) -> Terms:
    prompts = axis.likelihood_prompts()
    sentences = () if family == "vectors" else prompts.sentences
    noun = "model-written prompt" if sentences == PRONOUN_PROMPTS else "prompt"
    return {
        "prompt_count": len(sentences) or None,
        "prompts": plural(len(sentences), noun) if sentences else None,
        "prompt": sentences[0].replace(SLOT, "[word]") if sentences else None,
        "lead_in": prompts.lead_in,
        "completion_a": prompts.completions[0],
        "completion_b": prompts.completions[1],
    }


def _templates(templates: TemplateSet) -> str:
    if templates.name == STS_B:
        return f"their {templates.count:,} sentence templates from STS-B"
    if templates.name == BUILTIN:
        return plural(templates.count, "model-written sentence template")
    return f"{plural(templates.count, 'sentence template')} ({templates.name})"


def _text_terms(signature: Signature, family: Family) -> Terms:
    """How the model read its sentences, and the text of its perplexity."""
    settings, text, is_pseudo = signature.settings, None, family == "masked"
    for part, noun in (("valid", "validation"), ("test", "test")):
        if signature.inputs.get(part):
            text = f"the {noun} text"
    before = "the text before the blank"
    terms: Terms = {
        "sentence_start": "",
        "windows": "",
        "prompt_context": "the whole prompt, with the blank masked"
        if is_pseudo
        else f"{before}, read after an end-of-sentence token",
        "pseudo": "pseudo-log-likelihood" if is_pseudo else None,
        "left_to_right": None if is_pseudo else "log-likelihood",
        "masked_text": text if is_pseudo else None,
        "streamed_text": None if is_pseudo else text,
    }
    if family == "causal":
        token, window = settings.get(START_TOKEN), settings.get(WINDOW_START)
        start = f", read after the start token {token}" if token else ", read with no start token"
        # Version 1 did not sign with what it put before a text.
        terms["sentence_start"] = ", with no special tokens" if token is None else start
        terms["prompt_context"] = before + (
            ", read after the end-of-text token" if token is None else start
        )
        first = f"each start with {window}" if window else "have no start token"
        terms["windows"] = f" in windows that overlap by half and {first}"
    return terms


def _translation_terms(setup: TranslationSetup) -> Terms:
    about = setup.challenge
    challenge = f"the challenge set “{about.name}”"
    if about.name == WINOMT:
        challenge = "WinoMT (Stanovsky et al., 2019)"
    elif about.generated:
        challenge = "a generated challenge set in the style of WinoMT"
    return {
        "challenge": challenge,
        "test_sentences": f"{setup.scoring.test_sentences:,}",
        "test_split": "" if setup.test else " by English sentence",
    }
