import pytest
from sqlalchemy import insert

from biasline.domain.presets import settings_for
from biasline.store.db.tables import checkpoints
from biasline.store.studies.studies import NewCorpus, NewStudy, create_study
from tests.support.models import AXIS, TEMPLATES


@pytest.fixture
def new_study(store):
    def new_study(name="A study", seeds=(0,)):
        corpus = NewCorpus("text", parts={"train": "blob"})
        return create_study(
            store, NewStudy(name, "tiny", settings_for("tiny"), seeds, corpus, AXIS, TEMPLATES)
        )

    return new_study


@pytest.fixture
def run(store, new_study):
    """A queued run with the checkpoints c0, c1 and c2."""
    [run] = new_study().runs
    with store.write() as connection:
        for step in range(3):
            moment = {"step": step, "tokens": step * 3 * 10**9, "epoch": step}
            row = {"id": f"c{step}", "run": run.id, "tensor_hash": "h", "weights": "w", **moment}
            connection.execute(insert(checkpoints).values(row))
    return run
