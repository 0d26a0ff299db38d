"""The first migration builds the schema that the release had, and later ones keep its keys."""

from alembic import command
from sqlalchemy import create_engine, inspect, text

from biasline.domain.settings import Settings
from biasline.store.db.migrate import alembic_config, open_store
from tests.stored.make import unpack


def schema_of(connection, names):
    found = inspect(connection)
    return {
        name: (
            {
                c["name"]: (str(c["type"]), c["nullable"], c["default"])
                for c in found.get_columns(name)
            },
            sorted(key["name"] for key in found.get_foreign_keys(name)),
            sorted(index["name"] for index in found.get_indexes(name)),
            sorted(unique["name"] for unique in found.get_unique_constraints(name)),
        )
        for name in names
    }


def test_the_first_migration_builds_the_released_schema(tmp_path):
    unpack("store-0007", tmp_path)
    released = create_engine(f"sqlite:///{tmp_path}/home/biasline.sqlite")
    with create_engine("sqlite://").begin() as built, released.connect() as stored:
        command.upgrade(alembic_config(built), "0007")
        names = inspect(built).get_table_names()
        assert len(names) > 20
        assert schema_of(built, names) == schema_of(stored, names)


def test_an_upgraded_store_keeps_its_foreign_keys(tmp_path):
    unpack("store-0007", tmp_path)
    store = open_store(Settings(home=tmp_path / "home"))
    with store.read() as connection:
        assert connection.scalar(text("PRAGMA foreign_keys")) == 1
        assert connection.execute(text("PRAGMA foreign_key_check")).all() == []
    store.close()
