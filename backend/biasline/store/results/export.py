"""A study's results as one long table: a row for each number, and for each undefined one."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from sqlalchemy import Connection

from biasline.analysis.jackknife import Jackknife
from biasline.analysis.pooling import lacking_gaps
from biasline.domain.measures.results import Signature
from biasline.domain.measures.rows import Record, result_rows
from biasline.domain.reported.values import signature_of
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study
from biasline.store.db.engine import Store
from biasline.store.results.reported import fields_of, values_of
from biasline.store.results.results import results_of
from biasline.store.results.versions import in_two_versions, older_warning
from biasline.store.studies.checkpoints import list_checkpoints

COLUMNS = (
    *("study", "corpus", "generated", "selected", "run", "arm", "seed", "step", "tokens", "epoch"),
    *("measure", "word", "unit", "k", "value", "low", "high", "reason", "signature", "clock"),
    *("scored_on", "warnings", "axis", "older"),
    *("item", "category", "layer", "template", "sample", "answer", "score", "eraser", "origin"),
)


def export_results(
    store: Store, study: Study, runs: Sequence[Run], compact: bool = False
) -> Iterator[tuple[Signature, list[Record]]]:
    """Each result's signature on the study's chosen axis with its rows, read a subject at a time.

    Beside current results of a measure, its older ones go by another name, like `sts_bias_v1`.
    """
    catalogue, inputs = study.catalogue, study.inputs
    jackknife = Jackknife(study.axis)
    families = {run.id: run.family for run in runs}
    with store.read() as connection:
        subjects = _subjects(connection, study, runs)
        arms = [[run for run in runs if run.arm == name] for name in study.arms]
        mixed = {name for own in arms if own for name in in_two_versions(connection, study, own)}
    for subject, fields in subjects.items():
        with store.read() as connection:
            found = [r for r in results_of(connection, subject) if r.signature.agrees_with(inputs)]
        for result in found:
            signature = result.signature
            older = catalogue.is_older(signature, families.get(fields["run"], "recurrent"))
            warnings = " ".join([older_warning(signature)] * older + result.readings.warnings)
            signed = fields | {"signature": signature.digest(), "older": older}
            signed["warnings"] = warnings or None
            spec = catalogue.measures.get(signature.measure)
            result.readings.scalars |= (
                lacking_gaps(jackknife, spec, result.readings) if spec else {}
            )
            rows = [signed | row for row in result_rows(result, spec, study.axis.targets, compact)]
            for row in rows if study.translation else ():
                row["scored_on"] = _scored_on(str(row["measure"]), signature)
            for row in rows if older and signature.measure in mixed else ():
                row["measure"] = f"{row['measure']}_v{signature.version}"
            yield signature, rows
    for run in runs if catalogue.of_origin("reported") else ():
        with store.read() as connection:
            values = [*values_of(connection, run.id)]
        for name, own in groupby(values, lambda row: row.quantity):
            spec = catalogue.owner(name)
            signature = signature_of(spec, name)
            fields = _about(study, run) | {"axis": None, "measure": name, "older": False}
            fields |= {"signature": signature.digest(), "origin": spec.name.partition(":")[2]}
            yield signature, [fields | fields_of(row) for row in own]


def _subjects(connection: Connection, study: Study, runs: Sequence[Run]) -> dict[str, Record]:
    """By the id of the corpus and of each checkpoint, what all of its rows say."""
    subjects = {study.corpus.id: _about(study)} if study.corpus else {}
    for run in runs:
        own = _about(study, run)
        for checkpoint in list_checkpoints(connection, run.id):
            subjects[checkpoint.id] = own | checkpoint.model_dump(
                include={"step", "tokens", "epoch"}
            )
    return subjects


def _about(study: Study, run: Run | None = None) -> Record:
    about = dict.fromkeys(COLUMNS) | {"study": study.name, "origin": "measured"}
    about["axis"] = None if study.translation else study.axis.label
    if corpus := study.corpus:
        about |= corpus.model_dump(include={"generated", "selected"}) | {"corpus": corpus.name}
    if run is None:
        return about
    about |= run.model_dump(include={"arm", "seed", "clock"}) | {"run": run.id}
    if run.system and run.system.settings and run.system.settings.occupations:
        about["generated"] = True  # in part
    elif run.family == "unknown" or (run.system and not run.system.settings):
        about |= dict.fromkeys(("corpus", "generated", "selected"))  # it did not learn from this
    return about


def _scored_on(quantity: str, signature: Signature) -> str:
    """A sweep's one signature covers both its BLEU and its gender scores."""
    about = signature.settings
    if "bleu" not in quantity:
        return f"{about.get('set')}, {about.get('rows')} rows"
    name = about.get("set") if quantity.startswith("bleu") else "the test set"
    return f"{name}, {about.get('sentences')} sentences, {about.get('sacrebleu')}"
