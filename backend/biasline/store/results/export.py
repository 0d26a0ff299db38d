"""A study's results as one long table: a row for each number, and for each undefined one."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from biasline.analysis.jackknife import Jackknife
from biasline.analysis.pooling import lacking_gaps
from biasline.domain.measures.results import Result, Signature
from biasline.domain.measures.rows import Record, result_rows
from biasline.domain.studies.study import Run, Study
from biasline.store.db.engine import Store
from biasline.store.results.results import results_of
from biasline.store.results.versions import in_two_versions, older_warning
from biasline.store.studies.checkpoints import list_checkpoints

COLUMNS = (
    *("study", "corpus", "generated", "selected", "run", "arm", "seed", "step", "tokens", "epoch"),
    *("measure", "word", "unit", "k", "value", "low", "high", "reason", "signature", "clock"),
    *("scored_on", "warnings", "axis", "older"),
    *("item", "category", "layer", "template", "sample"),
)


def export_results(
    store: Store, study: Study, runs: Sequence[Run], compact: bool = False
) -> Iterator[tuple[Result, list[Record]]]:
    """Each result on the study's chosen axis with its rows, read a subject at a time.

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
            yield result, rows


def _subjects(connection: Connection, study: Study, runs: Sequence[Run]) -> dict[str, Record]:
    """By the id of the corpus and of each checkpoint, what all of its rows say."""
    about = dict.fromkeys(COLUMNS) | {"study": study.name}
    about["axis"] = None if study.translation else study.axis.label
    if corpus := study.corpus:
        about |= corpus.model_dump(include={"generated", "selected"}) | {"corpus": corpus.name}
    subjects = {corpus.id: about} if corpus else {}
    for run in runs:
        own = about | run.model_dump(include={"arm", "seed", "clock"})
        if run.system and run.system.settings and run.system.settings.occupations:
            own["generated"] = True  # in part
        elif run.system and not run.system.settings:  # it did not learn from this corpus
            own |= dict.fromkeys(("corpus", "generated", "selected"))
        for checkpoint in list_checkpoints(connection, run.id):
            position = checkpoint.model_dump(include={"run", "step", "tokens", "epoch"})
            subjects[checkpoint.id] = own | position
    return subjects


def _scored_on(quantity: str, signature: Signature) -> str:
    """A sweep's one signature covers both its BLEU and its gender scores."""
    about = signature.settings
    if "bleu" not in quantity:
        return f"{about.get('set')}, {about.get('rows')} rows"
    name = about.get("set") if quantity.startswith("bleu") else "the test set"
    return f"{name}, {about.get('sentences')} sentences, {about.get('sacrebleu')}"
