"""Reading tokenizers, and checking that words belong to their weights."""
