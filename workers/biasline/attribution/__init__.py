"""Tracing a word's bias to the passages that a run read."""
