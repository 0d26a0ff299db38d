"""The translation Transformer, its trainer and its scoring."""
