"""Taking back what was added to a study."""
