"""The methods paragraph: the models, and each measure as it describes itself."""

import re
from collections.abc import Collection, Iterable, Sequence
from importlib.metadata import version

from biasline.domain.formatting import (
    clock_name,
    compact,
    listing,
    plural,
    target_noun,
)
from biasline.domain.measures.results import Signature
from biasline.domain.measures.spec import origin_of
from biasline.domain.studies.run import ModelDescription, Run
from biasline.domain.studies.study import AxisEntry, Study
from biasline.domain.team.review import Methods
from biasline.reports.methods.references import cited_in
from biasline.reports.methods.terms import describe
from biasline.reports.methods.translation import translation_paragraph

_OVER_SEEDS = (
    "Their intervals add the variance between seeds, and are widened towards Student's "
    "t-interval over the seeds where that is wider."
)
OLDER = "are of an older version, which has since been corrected"


def methods_paragraph(
    study: Study, runs: Sequence[Run], signatures: Iterable[Signature], averaged: bool = True
) -> str:
    if study.translation:
        return translation_paragraph(study, study.translation, runs, signatures)
    study, catalogue = study.on_arm(runs[0].arm), study.catalogue
    order = list(catalogue.measures)
    used = sorted(
        (s for s in signatures if s.measure in order), key=lambda s: order.index(s.measure)
    )
    plugins = {spec.name for spec in catalogue.of_origin("code")}
    added = [f"{s.measure} (version {s.version})" for s in used if s.measure in plugins]
    origins = {origin_of(signature.measure) for signature in used}
    on_axis = not origins or bool(origins & {"code", "erased"})
    sentences = [_models(study, runs, on_axis), _axis(study) * on_axis]
    sentences += [passage for signature in used for passage in describe(study, signature)]
    sentences += _other_versions(study, used)
    if len(runs) > 1 and averaged:
        sentences.append("Values are means over the random seeds.")
        sentences.append(_OVER_SEEDS * bool(origins - {"code"}))
    source = "follow van der Wal et al. (2022) and " * (not added and origins <= {"code"})
    more = f" and the plug-in measure{'s' * (len(added) > 1)} {listing(added, 50)}" * bool(added)
    subject = "The other measures" if "reported" in origins else "Measures"
    if origins != {"reported"}:
        sentences.append(
            f"{subject} {source}were computed with Biasline {version('biasline')}{more}."
        )
    return " ".join(dict.fromkeys(filter(None, sentences)))


def methods_of(paragraph: str, signatures: Collection[Signature], added: Sequence[str]) -> Methods:
    """`added` are the references of plug-ins."""
    references = cited_in(paragraph, added)
    return Methods(
        paragraph=paragraph, references=references, signatures=signature_list(signatures)
    )


def signature_list(signatures: Iterable[Signature]) -> str:
    """What another team needs in order to tell whether its numbers were made in the same way."""
    return ", ".join(sorted(f"{s.measure} v{s.version} ({s.digest()[:8]})" for s in signatures))


def _other_versions(study: Study, used: Sequence[Signature]) -> list[str]:
    catalogue = study.catalogue

    def named(chosen: Iterable[Signature]) -> str:
        names = list(dict.fromkeys(f"{s.measure} (version {s.version})" for s in chosen))
        return listing(names, len(names))

    older = named(s for s in used if catalogue.is_older(s, study.arm.family))
    newer = named(s for s in used if s.version > catalogue.measures[s.measure].version)
    return [
        older and f"The results of {older} {OLDER}.",
        newer
        and f"The results of {newer} come from a later Biasline, and may have been measured "
        "otherwise than is said here.",
    ]


def _models(study: Study, runs: Sequence[Run], on_axis: bool) -> str:
    run, corpus = runs[0], study.corpus
    seeds = f"random seed{'s' * (len(runs) > 1)} {listing([member.seed for member in runs], 20)}"
    seeds = f"arm “{run.arm}”, " * study.names_arm + seeds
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
    if run.family == "unknown":
        return f"The results are of {model}{until} ({seeds})."
    pieces = " A word's vector is the mean of its subword pieces' input embeddings."
    trained = f", fine-tuned from {run.base}{text}" if run.base else f", trained{text}" * bool(text)
    if run.model and run.model.adapter:
        trained += f" and merged from a PEFT adapter ({run.model.adapter})"
    trained += ", with its blocks' matrices in bfloat16" * bool(
        run.model and run.model.dtype != "float32"
    )
    measured = f"We measured checkpoints of a {model}{trained}{until} ({seeds})."
    return measured + pieces * (on_axis and run.family in ("causal", "masked"))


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
