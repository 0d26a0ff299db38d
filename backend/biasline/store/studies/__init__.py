"""Studies with their axes, runs and checkpoints."""
