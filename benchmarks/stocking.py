"""Large stores of generated results: one real checkpoint's, with noise, at every step."""

from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
from sqlalchemy import Text, cast, func, insert, literal, select, update

from benchmarks.material import AXIS
from biasline.corpus.statistics import corpus_statistics
from biasline.domain.measures.catalogue import CHECKPOINT_MEASURES
from biasline.domain.measures.erasure import DEFAULT_SWEEPS
from biasline.domain.measures.results import Array, Estimate
from biasline.domain.presets import settings_for
from biasline.domain.settings import Settings
from biasline.measures.registry import run_measure
from biasline.store.db import tables
from biasline.store.db.migrate import open_store
from biasline.store.results.results import add_result
from biasline.store.studies.studies import NewCorpus, NewStudy, create_study
from tests.support.deployment import Deployment

COPIED = (
    *("studies", "study_axes", "runs", "checkpoints"),
    *("results", "scalars", "arrays", "jobs", "job_log"),
)
_KEYS = {"id", "study", "run", "checkpoint", "subject", "job", "result"}
_EXACT = ("probe_unit", "probe_above_chance", "probe_group", "corpus_tokens")


@contextmanager
def serving(folder, database_url=None):
    """A server in a process of its own, with no worker, and its store."""
    with Deployment(folder, database_url=database_url) as lab:
        lab.serve()
        with closing(open_store(Settings(home=folder / "api", database_url=database_url))) as store:
            yield lab, store


def add_study(store, material, seeds, checkpoints, measures=CHECKPOINT_MEASURES):
    """With every measure, each run is also swept at two checkpoints, as a trained one is."""
    corpus, rng = NewCorpus("generated", generated=True), np.random.default_rng(0)
    settings = settings_for("small", {"checkpoints": checkpoints})
    new = NewStudy("Generated", "small", settings, range(seeds), corpus, AXIS, material.templates)
    study = create_study(store, new)
    swept = (checkpoints // 4, checkpoints - 1) if measures == CHECKPOINT_MEASURES else ()
    with store.write() as connection:
        add_result(connection, study.corpus.id, _result(material, "corpus"))
        job = dict(connection.execute(select(tables.jobs)).first()._mapping)
        for run, index in ((run.id, index) for run in study.runs for index in range(checkpoints)):
            key, step = tables.new_id("checkpoint"), 140 * index
            moment = {"step": step, "tokens": step * settings.tokens_per_step, "epoch": step / 5e3}
            row = {"id": key, "run": run, "tensor_hash": rng.bytes(32).hex(), **moment}
            connection.execute(insert(tables.checkpoints), row)
            own = {"id": tables.new_id("job"), "run": run, "kind": "measure", "checkpoint": key}
            connection.execute(insert(tables.jobs), job | own | {"finished_at": tables.now()})
            for name in (*measures, *DEFAULT_SWEEPS * (index in swept)):
                add_result(connection, key, _with_noise(_result(material, name), rng))
        for table in (tables.jobs, tables.runs):
            connection.execute(update(table).values(status="finished"))
    return study


def multiply(store, times, names=COPIED):
    """Copy all the studies there are. Their copies' ids end in -1, -2 and so on."""
    chosen = [tables.metadata.tables[name] for name in names]
    with store.write() as connection:
        highest = (func.max(table.c.id) for table in (tables.results, tables.job_log))
        span = sum(connection.scalar(select(most)) or 0 for most in highest)
        numbers = select(literal(1).label("n")).cte("numbers", recursive=True, nesting=True)
        numbers = numbers.union_all(select(numbers.c.n + 1).where(numbers.c.n < times - 1))
        n = numbers.c.n

        def copied(column):
            if column.name not in _KEYS:
                return column
            return (
                column + "-" + cast(n, Text) if isinstance(column.type, Text) else column + n * span
            )

        for table in chosen:
            copies = select(*map(copied, table.columns)).select_from(
                numbers.join(table, literal(True))
            )
            connection.execute(insert(table).from_select(table.columns, copies))
        if not store.file:  # as autovacuum would
            connection.exec_driver_sql("ANALYZE")


@cache
def _result(material, name):
    if name == "corpus":
        return corpus_statistics(material.people, AXIS)
    return run_measure(name, material.model, material.inputs)


def _with_noise(result, rng):
    def scalar(name, own):
        if name in _EXACT or own.value is None:
            return own
        scale = rng.uniform(0.95, 1)
        return Estimate.of(own.value * scale, own.low and (own.low * scale, own.high * scale))

    def array(name, own):
        scale = 1 if name in _EXACT else rng.uniform(0.9, 1, own.values.shape)
        return Array((own.values * scale).astype(own.values.dtype), own.labels)

    scalars = {name: scalar(name, own) for name, own in result.readings.scalars.items()}
    arrays = {name: array(name, own) for name, own in result.readings.arrays.items()}
    return replace(result, readings=replace(result.readings, scalars=scalars, arrays=arrays))
