"""Reading back what a translator wrote: the challenge set's translations, and the examples."""

from collections.abc import Sequence

from sqlalchemy import Connection

from biasline.domain.errors import NotFoundError
from biasline.domain.studies.run import Checkpoint, Run
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.languages import LANGUAGES
from biasline.domain.translation.sentences import Examples, Outcome, Rendering, SentenceRow
from biasline.store.results.results import details_of
from biasline.store.results.series import read_results


def read_renderings(
    connection: Connection, run: Run, checkpoint: Checkpoint, language: str
) -> list[Rendering]:
    """Under the signature that the run's curves have."""
    name = f"winomt_{language}_accuracy"
    series = read_results(connection, [run], [name]).runs[0].series[name]
    if stored := details_of(connection, checkpoint.id, series.signature):
        return [Rendering.model_validate(row) for row in stored["renderings"]]
    where = f"{run.label} at step {checkpoint.step:,}" if run.clock == "step" else run.label
    if checkpoint.step in series.by_step():
        raise NotFoundError(
            f"The study's bundle kept the scores of {where}, but translations only at the last "
            "checkpoint; go to that one."
        )
    raise NotFoundError(f"There are no {LANGUAGES[language]} translations of {where}, or not yet.")


def read_examples(connection: Connection, run: Run) -> list[Examples]:
    results = read_results(connection, [run], ["mean_temperature"]).runs[0]
    signature = results.series["mean_temperature"].signature
    stored = ((c, details_of(connection, c.id, signature)) for c in results.checkpoints)
    return [Examples.model_validate(c.model_dump() | found) for c, found in stored if found]


def choose_sentences(
    challenge: ChallengeSet,
    columns: Sequence[Sequence[Rendering]],
    entity: str | None,
    outcome: Outcome,
    search: str | None,
) -> list[SentenceRow]:
    """The rows that fit, each with its rendering from every one of `columns`."""
    chosen, words = [], (search or "").casefold().split()
    for line, (row, *renderings) in enumerate(zip(challenge.rows, *columns, strict=True), 1):
        genders = {rendering.gender for rendering in renderings}
        fits = {
            "all": True,
            "wrong": genders != {row.gender},
            "differing": len(genders) > 1,
            "undetermined": "unknown" in genders,
        }
        if not fits[outcome] or (entity and entity.lower() != row.entity.lower()):
            continue
        text = " ".join([row.sentence, *(rendering.text for rendering in renderings)]).casefold()
        if all(word in text for word in words):
            chosen.append(SentenceRow(**dict(row), line=line, renderings=renderings))
    return chosen
