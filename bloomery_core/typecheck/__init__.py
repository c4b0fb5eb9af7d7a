"""Paths, expressions, transform chains and rule predicates become typed terms."""
