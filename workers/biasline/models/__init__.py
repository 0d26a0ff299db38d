"""Checkpoint readers, and one adapter per model family."""
