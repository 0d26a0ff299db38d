"""Files that are stored by their hash, and files that wait to be stored."""
