"""Measures that run the model on text."""
