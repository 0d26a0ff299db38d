"""Stores written under an earlier schema open whole."""

from alembic import command
from sqlalchemy import MetaData, insert, select, text

from biasline.domain.presets import settings_for
from biasline.domain.settings import Settings
from biasline.store.checkpoints import list_checkpoints
from biasline.store.database import Store
from biasline.store.schema import alembic_config, open_store
from biasline.store.studies import get_study, study_fields
from biasline.store.tables import jobs, now
from tests.support.models import AXIS, TEMPLATES


def test_a_store_of_the_first_schema_keeps_its_rows_and_its_foreign_keys(database_url, tmp_path):
    settings = Settings(home=tmp_path, database_url=database_url)
    job = {"kind": "measure", "queue": "analysis", "required": True, "status": "finished"}
    job |= {"attempt": 1, "starts": 1, "done": 0, "created_at": now()}
    run = {"name": "n", "seed": 3, "arm": "baseline", "status": "finished"}
    rows = {
        "corpora": {"id": "c", "name": "text", "generated": True, "selected": False},
        "studies": study_fields("Old", AXIS, TEMPLATES)
        | {"id": "s", "preset": "tiny", "corpus": "c"},
        "runs": run | {"id": "r", "study": "s", "settings": settings_for("tiny").model_dump()},
        "checkpoints": {
            "id": "k",
            "run": "r",
            "step": 2,
            "tokens": 9,
            "epoch": 0.5,
            "tensor_hash": "h",
        },
        "jobs": job | {"id": "j", "run": "r", "checkpoint": "k"},
    }
    old, schema = Store(settings), MetaData()
    with old.write() as connection:
        command.upgrade(alembic_config(connection), "0001")
        schema.reflect(connection)
        for name, row in rows.items():
            connection.execute(insert(schema.tables[name]).values(row))
    old.close()

    store = open_store(settings)
    with store.read() as connection:
        study = get_study(connection, "s")
        [run], [checkpoint] = study.runs, list_checkpoints(connection, "r")
        assert (study.name, study.corpus.name, run.seed, run.clock) == ("Old", "text", 3, "step")
        assert (run.settings, run.notes, run.open) == (settings_for("tiny"), {}, False)
        assert (checkpoint.step, checkpoint.tokens, checkpoint.epoch) == (2, 9, 0.5)
        assert connection.scalar(select(jobs.c.checkpoint)) == "k"
        if database_url is None:
            assert connection.scalar(text("PRAGMA foreign_keys")) == 1
            assert connection.execute(text("PRAGMA foreign_key_check")).all() == []
    store.close()
