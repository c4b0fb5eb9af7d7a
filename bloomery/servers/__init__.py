"""Servers that let other programs use a project."""
