"""The charts of the Translation page."""
