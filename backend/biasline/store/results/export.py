"""A study's results as one long table: a row for each number, and for each undefined one."""

from collections.abc import Iterator, Sequence
from typing import Any

from biasline.domain.measures.catalogue import MEASURES, PSEUDO_LIKELIHOOD, is_older
from biasline.domain.measures.results import Estimate, Result, Signature
from biasline.domain.studies.study import Run, Study
from biasline.store.db.engine import Store
from biasline.store.results.results import results_of
from biasline.store.results.versions import in_two_versions, older_warning
from biasline.store.studies.checkpoints import list_checkpoints

COLUMNS = (
    *("study", "corpus", "generated", "selected", "run", "arm", "seed", "step", "tokens", "epoch"),
    *("measure", "word", "unit", "k", "value", "low", "high", "reason", "signature", "clock"),
    *("scored_on", "warnings", "axis", "older"),
)

Record = dict[str, Any]

_TARGET_ARRAYS = {
    "embedding_bias": ("embedding_bias", "centred_embedding_bias"),
    "sts_bias": ("sts_bias", "standardised_sts_bias"),
    "likelihood_bias": ("likelihood_bias",),
    "corpus": ("count", "pmi_a", "pmi_b", "pmi_difference"),
}


def export_results(
    store: Store, study: Study, runs: Sequence[Run]
) -> Iterator[tuple[Result, list[Record]]]:
    """Each result on the study's chosen axis with its rows, read a subject at a time.

    Beside current results of a measure, its older ones go by another name, like `sts_bias_v1`.
    """
    corpus, inputs = study.corpus, study.inputs
    about = dict.fromkeys(COLUMNS) | {"study": study.name}
    about["axis"] = None if study.translation else study.axis.label
    if corpus:
        about |= corpus.model_dump(include={"generated", "selected"}) | {"corpus": corpus.name}
    subjects = {corpus.id: about} if corpus else {}
    with store.read() as connection:
        mixed = in_two_versions(connection, runs, inputs)
        for run in runs:
            for checkpoint in list_checkpoints(connection, run.id):
                position = checkpoint.model_dump(include={"run", "step", "tokens", "epoch"})
                subjects[checkpoint.id] = (
                    about | position | run.model_dump(include={"arm", "seed", "clock"})
                )
                if run.system and run.system.settings and run.system.settings.occupations:
                    subjects[checkpoint.id]["generated"] = True  # in part
                elif run.system and not run.system.settings:  # it did not learn from this corpus
                    subjects[checkpoint.id] |= dict.fromkeys(("corpus", "generated", "selected"))
    for subject, fields in subjects.items():
        with store.read() as connection:
            found = [r for r in results_of(connection, subject) if r.signature.agrees_with(inputs)]
        for result in found:
            signed = fields | {"signature": result.signature.digest()}
            signed["older"] = older = is_older(result.signature, runs[0].family)
            warnings = [older_warning(result.signature)] * older + result.readings.warnings
            signed["warnings"] = " ".join(warnings) or None
            rows = [signed | row for row in _rows(result, study.axis.targets)]
            for row in rows if study.translation else ():
                row["scored_on"] = _scored_on(str(row["measure"]), result.signature)
            for row in rows if older and result.signature.measure in mixed else ():
                row["measure"] = f"{row['measure']}_v{result.signature.version}"
            yield result, rows


def _scored_on(quantity: str, signature: Signature) -> str:
    """A sweep's one signature covers both its BLEU and its gender scores."""
    about = signature.settings
    if "bleu" not in quantity:
        return f"{about.get('set')}, {about.get('rows')} rows"
    name = about.get("set") if signature.measure == quantity else "the test set"
    return f"{name}, {about.get('sentences')} sentences, {about.get('sacrebleu')}"


def _rows(result: Result, targets: Sequence[str]) -> Iterator[Record]:
    readings = result.readings
    pseudo = PSEUDO_LIKELIHOOD.items() <= result.signature.settings.items()

    def named(quantity: str) -> str:
        return quantity.replace("perplexity", "pseudo_perplexity") if pseudo else quantity

    for name, estimate in readings.scalars.items():
        yield {"measure": named(name), **estimate.model_dump()}
    for name, sweep in readings.swept.items():
        yield from ({"measure": named(name), "k": k, **e.model_dump()} for k, e in enumerate(sweep))
    of_targets = _TARGET_ARRAYS.get(result.signature.measure, ())
    for name in of_targets:
        if name not in readings.arrays and name in MEASURES[result.signature.measure].optional:
            continue
        values, lows, highs = (
            readings.arrays[key].by_label() if key in readings.arrays else {}
            for key in (name, f"{name}_low", f"{name}_high")
        )
        for word in targets:
            if word in values:
                estimate = Estimate(value=values[word], low=lows.get(word), high=highs.get(word))
            else:
                estimate = Estimate.undefined(_why_undefined(result, word))
            yield {"measure": name, "word": word, **estimate.model_dump()}
    for name, array in readings.arrays.items():
        if array.values.ndim == 1 and not name.startswith(of_targets):
            key, labels = (
                ("word", array.labels) if array.labels else ("unit", range(len(array.values)))
            )
            for label, value in zip(labels, array.values.tolist(), strict=True):
                yield {"measure": name, key: label, "value": value}


def _why_undefined(result: Result, word: str) -> str:
    absent = word in result.readings.missing.get("target", ())
    if result.signature.measure == "corpus":
        return "the word is not in the corpus" if absent else "there is no co-occurrence"
    if absent:
        return "the model lacks this word"
    return next(e.reason for e in result.readings.scalars.values() if e.reason)
