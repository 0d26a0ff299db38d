"""A reading connection."""

from contextlib import suppress

from sqlalchemy import update
from sqlalchemy.exc import InternalError

from biasline.store.db.tables import studies
from biasline.store.studies.studies import get_study, lock_study


def test_it_stores_nothing_and_leaves_its_connection_fit_to_write(store, new_study):
    study = new_study("Before")
    with suppress(InternalError), store.read() as connection:  # PostgreSQL refuses at once
        connection.execute(update(studies).values(name="After"))
    for _ in range(12):  # each of the pool's connections
        with store.read() as connection:
            assert get_study(connection, study.id).name == "Before"
        with store.write() as connection:
            lock_study(connection, study.id)
