"""One reader for each kind of file. None runs anything, or believes a size that it is told."""
