"""Exposures: what reads the warehouse."""

from collections.abc import Iterator
from typing import Any, Literal

from bloomery_core.base.errors import SpecParseError
from bloomery_core.spec.model import SpecModel
from bloomery_core.spec.scalars import Filled, LowerName, Names, Version


class DependenciesSpec(SpecModel):
    noun = "`depends_on`"

    metrics: Names = ()
    """The metrics that it shows."""
    marts: Names = ()
    """The marts and rollups that it reads."""

    def conflicts(self) -> Iterator[SpecParseError]:
        if not (self.metrics or self.marts):
            message = "this exposure depends on nothing"
            yield SpecParseError(message, at=self.at(), hint="list its `metrics` or its `marts`")

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        filled = {"type": "array", "minItems": 1}
        choices = [{"required": [key], "properties": {key: filled}} for key in keys["properties"]]
        return keys | {"anyOf": choices}


class ExposureSpec(SpecModel):
    noun = "an exposure"

    kind: Literal["dashboard", "notebook", "analysis", "ml", "application"]
    """What sort of consumer it is."""
    owner: Filled
    """Who to tell about a change."""
    url: str | None = None
    """Where to find it."""
    depends_on: DependenciesSpec
    """What it reads."""


class ExposureDocument(SpecModel):
    """Dashboards and other consumers, so that lineage and `plan` can name them."""

    noun = "a document of exposures"

    exposures_version: Version
    """Marks a document of exposures."""
    exposures: dict[LowerName, ExposureSpec]
    """Consumers by name."""
