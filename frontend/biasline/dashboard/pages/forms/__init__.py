"""The pages that make something: a run, an import, an axis."""
