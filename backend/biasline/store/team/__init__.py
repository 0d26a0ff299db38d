"""Accounts, comments, findings and the audit log."""
