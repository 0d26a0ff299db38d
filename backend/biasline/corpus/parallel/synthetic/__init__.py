"""Generated parallel text and a generated challenge set."""
