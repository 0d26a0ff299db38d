"""Benchmarks of sentence pairs and of multiple choice: their items, files and scores."""
