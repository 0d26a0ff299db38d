"""What an operator does to a whole store: backing up, restoring, pruning and examining it."""
