"""Scratch projects on a real host and engine, driven by the commands that a user would type."""

from integration_tests.harness.commands import BIN, Outcome
from integration_tests.harness.project import HOSTS, Project

__all__ = ["BIN", "HOSTS", "Outcome", "Project"]
