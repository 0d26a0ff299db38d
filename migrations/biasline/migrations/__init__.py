"""Alembic migrations, which `biasline.store.db.migrate` runs at every start."""
