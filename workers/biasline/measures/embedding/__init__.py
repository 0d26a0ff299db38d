"""Measures of the input embedding alone."""
