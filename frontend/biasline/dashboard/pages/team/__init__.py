"""Accounts, findings and their review."""
