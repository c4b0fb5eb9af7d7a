"""Resolve and typecheck: spec models become the IR.

What does not resolve is reported and left out, so that the rest can still be checked.
"""
