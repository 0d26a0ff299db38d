"""A study's tabs, and the frame that they share."""
