"""Which rows go when an arm, a run, a checkpoint or an axis is removed from a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, and_, or_, select

from biasline.domain.errors import NotFoundError
from biasline.domain.formatting import clock_name
from biasline.domain.measures.results import Signature
from biasline.domain.studies.contents import ContentKind
from biasline.domain.studies.run import Checkpoint, Run
from biasline.domain.studies.study import AxisEntry, Study
from biasline.store.db.tables import (
    checkpoints,
    jobs,
    rankings,
    reported,
    results,
    reverts,
    runs,
    signatures,
    traces,
)
from biasline.store.studies.axes import choose_entry
from biasline.store.studies.checkpoints import get_checkpoint
from biasline.store.studies.runs import get_run
from biasline.store.studies.study_axes import get_study_axis

Condition = ColumnElement[bool]


@dataclass(frozen=True)
class Selection:
    """What was named, and what rests on it. Each property picks the rows of one table."""

    study: Study
    subject: str
    named: Sequence[Run] = ()
    forks: Sequence[Run] = ()
    checkpoint: Checkpoint | None = None
    owner: Run | None = None
    """The run of `checkpoint`."""
    axis: AxisEntry | None = None
    signatures: Sequence[str] = ()
    """Those that only `axis` reads."""

    @property
    def runs(self) -> list[str]:
        return [run.id for run in (*self.named, *self.forks)]

    @property
    def checkpoints(self) -> Select[str]:
        own = checkpoints.c.id.in_([self.checkpoint.id] if self.checkpoint else [])
        chosen = select(checkpoints.c.id).where(own | checkpoints.c.run.in_(self.runs))
        return chosen.correlate(None)

    @property
    def results(self) -> Condition:
        """With those that measuring again has set aside."""
        return or_(
            *(
                column.in_(self.checkpoints)
                | (results.c.signature.in_(self.signatures) & _is_of(self.study, column))
                for column in results.c["subject", "former_subject"]
            )
        )

    @property
    def reported(self) -> Condition:
        """A run that has nothing else is made of its values, so a step's go with its checkpoint."""
        whole = reported.c.run.in_(self.runs)
        if self.checkpoint and self.owner and self.owner.family == "unknown":
            return whole | and_(
                reported.c.run == self.owner.id, reported.c.step == self.checkpoint.step
            )
        return whole

    @property
    def traces(self) -> Condition:
        return traces.c.run.in_(self.runs) | self._on_axis(traces.c.axis, traces.c.run)

    @property
    def rankings(self) -> Condition:
        found = rankings.c.run.in_(self.runs) | self._on_axis(rankings.c.axis, rankings.c.run)
        if own := self.checkpoint:
            found |= and_(
                rankings.c.run == own.run, rankings.c.start <= own.step, rankings.c.end >= own.step
            )
        return found

    @property
    def reverts(self) -> Condition:
        """Another study's too, if it goes back to one of these checkpoints."""
        return or_(
            reverts.c.checkpoint.in_(self.checkpoints),
            reverts.c.earlier.in_(self.checkpoints),
            reverts.c.axis.in_(self._axes) & _is_of(self.study, reverts.c.checkpoint),
        )

    @property
    def jobs(self) -> Condition:
        parameters = jobs.c.parameters
        return or_(
            jobs.c.run.in_(self.runs),
            jobs.c.checkpoint.in_(self.checkpoints),
            self._on_axis(jobs.c.axis, jobs.c.run),
            parameters["revert"].as_string().in_(select(reverts.c.id).where(self.reverts)),
            parameters["ranking"].as_string().in_(select(rankings.c.id).where(self.rankings)),
        )

    @property
    def _axes(self) -> list[str]:
        return [self.axis.key] if self.axis else []

    def _on_axis(self, axis: ColumnElement[Any], run: ColumnElement[Any]) -> Condition:
        return axis.in_(self._axes) & run.in_([each.id for each in self.study.runs_and_forks])


def select_rows(connection: Connection, study: Study, kind: ContentKind, name: str) -> Selection:
    """`name` is an arm's name, the id of a run or of a checkpoint, or an axis's key or name."""
    if kind == "axis":
        axis = choose_entry(study.axes, name, "axis of this study")
        forks = [run for run in study.forks if run.fork and run.fork.axis == axis.key]
        return Selection(
            study,
            f"the axis “{axis.label}”",
            forks=forks,
            axis=axis,
            signatures=_own_signatures(connection, study, axis),
        )
    if kind == "checkpoint":
        checkpoint = get_checkpoint(connection, name)
        run = _member(connection, study, checkpoint.run)
        subject = f"{clock_name(run.clock, checkpoint.step)} of {run.label}"
        return Selection(study, subject, checkpoint=checkpoint, owner=run)
    if kind == "arm":
        members = study.on_arm(name).arm.runs
        subject = f"the {'system' if study.translation else 'arm'} “{name}”"
    else:
        members = [_member(connection, study, name)]
        subject = members[0].label
    return Selection(study, subject, members, _forks_of(study, members))


def removed_reverts(connection: Connection, chosen: Selection) -> Sequence[Row[Any]]:
    """Each with the study, run, step and clock of the checkpoint that it reverts."""
    found = select(reverts.c.id, runs.c.study, runs.c.clock, *checkpoints.c["run", "step"])
    joined = found.join_from(reverts, checkpoints, checkpoints.c.id == reverts.c.checkpoint)
    return connection.execute(joined.join(runs).where(chosen.reverts).order_by(reverts.c.id)).all()


def _member(connection: Connection, study: Study, key: str) -> Run:
    if (run := get_run(connection, key)).study != study.id:
        raise NotFoundError(f"That belongs to the study {run.study}, and not to {study.id}.")
    return run


def _forks_of(study: Study, parents: Sequence[Run]) -> list[Run]:
    ids = {run.id for run in parents}
    return [run for run in study.forks if run.fork and run.fork.parent in ids]


def _is_of(study: Study, subject: ColumnElement[Any]) -> Condition:
    own = select(checkpoints.c.id).join(runs).where(runs.c.study == study.id).correlate(None)
    return subject.in_(own) | subject.in_([study.corpus.id] if study.corpus else [])


def _own_signatures(connection: Connection, study: Study, axis: AxisEntry) -> list[str]:
    """Axes share the results that do not depend on what they differ in, such as perplexity."""
    inputs = {e.key: get_study_axis(connection, study.id, e.key).inputs for e in study.axes}
    own = inputs.pop(axis.key)
    used = select(results.c.signature).where(_is_of(study, results.c.subject))
    rows = connection.execute(select(signatures).where(signatures.c.digest.in_(used)))
    known = {row.digest: Signature.model_validate(row.definition) for row in rows}
    return [
        digest
        for digest, signature in known.items()
        if signature.agrees_with(own) and not any(map(signature.agrees_with, inputs.values()))
    ]
