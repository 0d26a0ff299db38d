"""Accounts, comments and findings."""
