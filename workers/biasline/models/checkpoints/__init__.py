"""Reading, checking, storing and writing checkpoints."""
