"""Statements about a study, each judged by a fixed rule and written as a sentence."""
