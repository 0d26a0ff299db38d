"""Erasers, and measures of what they remove."""
