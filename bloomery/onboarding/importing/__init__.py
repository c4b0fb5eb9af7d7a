"""`bloomery import dbt`: a dbt project's models become specs and SQL models with the same rows."""

from bloomery_core.base.errors import BloomeryError


class DbtImportError(BloomeryError):
    """The dbt project cannot be read, compiled or built."""


class Untranslatable(Exception):
    """One part of the project cannot be written in one way. The argument says why."""
