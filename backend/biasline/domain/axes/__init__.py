"""Bias axes: their word lists, templates and tests, and reading them from files."""
