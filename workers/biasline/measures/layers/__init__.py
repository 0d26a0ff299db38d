"""Measures of each layer: reading it, erasing at it, and reverting it."""
