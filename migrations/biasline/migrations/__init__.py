"""Alembic migrations, which `biasline.store.schema` runs at every start."""
