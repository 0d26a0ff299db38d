"""Shapes, word lists, the catalogue of measures, errors and settings; imports nothing of ours."""
