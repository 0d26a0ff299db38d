"""The store's contract, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from alembic import command
from sqlalchemy import text

from biasline.domain.errors import BiaslineError, InputError, NotFoundError
from biasline.domain.measures.results import Estimate, MeasureOutput, Result, Signature
from biasline.domain.settings import Settings
from biasline.domain.studies.bundles import BundledResult
from biasline.domain.studies.run import Schedule
from biasline.measures.registry import run_measure
from biasline.store.blobs.store import Blobs
from biasline.store.db.migrate import alembic_config, open_store
from biasline.store.results.bundles import export_bundle, import_bundle
from biasline.store.results.results import add_result, results_of
from biasline.store.results.series import read_results
from biasline.store.studies.studies import page_studies
from tests.support.models import INPUTS, planted
from tests.support.ports import free_port
from tests.support.results import bundle_of


def perplexity(value, version=1):
    readings = MeasureOutput(scalars={"perplexity": Estimate.of(value)})
    return Result(Signature(measure="perplexity", version=version), readings)


def curve(store, run, **more):
    with store.read() as connection:
        return read_results(connection, [run], ["perplexity"], **more).runs[0].series["perplexity"]


def test_the_migrations_give_exactly_the_declared_tables(store):
    with store.write() as connection:
        command.check(alembic_config(connection))
        connection.execute(text("ALTER TABLE runs ADD COLUMN stray TEXT"))
        with pytest.raises(Exception, match="stray"):
            command.check(alembic_config(connection))


def test_a_newer_schema_is_refused(store):
    with store.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer schema"):
        open_store(store.settings)


def test_a_database_that_does_not_answer_is_named_without_its_password(tmp_path):
    url = f"postgresql://me:secret@127.0.0.1:{free_port()}/none"
    with pytest.raises(InputError, match="Cannot open the database") as caught:
        open_store(Settings(home=tmp_path, database_url=url))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("name", ["sts_bias", "inlp"])
def test_a_result_reads_back_bit_for_bit(store, run, name):
    result = run_measure(name, planted(width=4, unit=1), INPUTS)
    with store.write() as connection:
        add_result(connection, "c0", result)
        [stored] = results_of(connection, "c0")
    assert BundledResult.of(stored) == BundledResult.of(result)


def test_of_racing_writers_one_stores_the_result_and_none_edits_it(store, run):
    def write(value):
        with store.write() as connection:
            return add_result(connection, "c2", perplexity(value))

    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(write, range(8)))
    assert sum(won) == 1
    assert [(p.tokens, p.value) for p in curve(store, run).points] == [(6 * 10**9, won.index(True))]


def test_a_curve_never_joins_signatures(store, run):
    with store.write() as connection:
        for checkpoint, version in (("c0", 1), ("c1", 1), ("c2", 2)):
            add_result(connection, checkpoint, perplexity(version, version))
    series = curve(store, run)
    assert [(p.step, p.value) for p in series.points] == [(0, 1), (1, 1)]
    [newer] = series.other_signatures
    assert [p.step for p in curve(store, run, signature=newer).points] == [2]
    with store.write() as connection:
        add_result(connection, "c0", perplexity(2, 2))
    assert curve(store, run).signature == newer
    with pytest.raises(NotFoundError):
        curve(store, run, signature="unknown")


def test_a_run_with_every_checkpoint_measured_is_complete_whatever_became_of_its_sweeps(store, run):
    timetable = Schedule.model_construct(checkpoints=3)
    cancelled = run.model_copy(update={"status": "cancelled", "timetable": timetable})
    seen = []
    for checkpoint in ("c0", "c1", "c2"):
        with store.write() as connection:
            add_result(connection, checkpoint, perplexity(1))
            seen.append(read_results(connection, [cancelled], ["perplexity"]).runs[0].complete)
    assert seen == [False, False, True]


def test_search_takes_wildcards_and_quotes_as_text(store, new_study):
    for name in ("100% it's", "1000 items"):
        new_study(name)
    with store.read() as connection:
        assert [s.name for s in page_studies(connection, "0% IT'", 10, 0).items] == ["100% it's"]
        second = page_studies(connection, None, 1, 1)
    assert (second.total, [s.name for s in second.items]) == (2, ["100% it's"])


def test_a_bundle_comes_back_whole_and_is_imported_once(store):
    bundle = bundle_of([planted(width=4, unit=1)] * 2, sweeps=["inlp"])
    study = import_bundle(store, bundle)
    assert import_bundle(store, bundle).id == study.id
    with store.read() as connection:
        assert export_bundle(store, connection, study, study.runs) == bundle


def test_a_bundle_names_the_sts_b_templates_without_quoting_them(store):
    inputs = replace(INPUTS, templates=INPUTS.templates.model_copy(update={"name": "sts-b"}))
    study = import_bundle(store, bundle_of([planted()], inputs=inputs, sweeps=()))
    with store.read() as connection:
        assert (
            "is singing"
            not in export_bundle(store, connection, study, study.runs).model_dump_json()
        )


@pytest.mark.parametrize("url", [None, "memory:///"], ids=["folder", "object store"])
def test_blobs_are_named_by_their_content(tmp_path, url):
    blobs = Blobs(Settings(home=tmp_path / "a b%", blob_url=url))
    (tmp_path / "file").write_bytes(b"content")
    key = blobs.put(b"content")
    assert blobs.put(tmp_path / "file") == key != blobs.put(b"other")
    assert blobs.path(key).read_bytes() == b"content"
    with pytest.raises(BiaslineError, match="has lost"):
        blobs.path("0" * 64)
