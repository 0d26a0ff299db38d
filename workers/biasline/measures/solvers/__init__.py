"""Fitting many small linear classifiers at once."""
