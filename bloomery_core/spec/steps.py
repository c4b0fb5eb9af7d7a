"""The wiring of steps. Their manifests and bodies are code, and live outside the specs."""

from typing import Annotated

from pydantic import Field, Tag

from bloomery_core.spec.mappings import HostSource
from bloomery_core.spec.model import SpecModel
from bloomery_core.spec.rules import ExpressionRule
from bloomery_core.spec.scalars import (
    NOT_EMPTY,
    TEXT_OR_MAP,
    Constant,
    DottedName,
    Filled,
    StepUse,
    Version,
)

InputSpec = Annotated[
    Annotated[DottedName, Tag("text")] | Annotated[HostSource, Tag("map")], TEXT_OR_MAP
]


class WiringSpec(SpecModel):
    noun = "a step"

    use: StepUse
    """The step to run, as `ref@version`."""
    outputs: Annotated[dict[str, DottedName], NOT_EMPTY]
    """The relation that each output becomes, such as `silver.customer`."""
    inputs: dict[str, InputSpec] = Field(default_factory=dict)
    """The relation that each input reads."""
    parameters: dict[str, Constant] = Field(default_factory=dict)
    """Values for the step's parameters."""
    seed: Annotated[int, Field(ge=-(2**63), le=2**63 - 1)] | None = None
    """The seed of a step whose determinism is `seeded`."""
    quality: tuple[ExpressionRule, ...] = ()
    """Rules that judge the rows of an output."""
    applies_to: dict[str, str] = Field(default_factory=dict)
    """The output that each rule judges."""
    canonical: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For each output, the canonical field that each column is."""
    id: Filled | None = None
    """Keeps the step's identity through a rename."""


class StepDocument(SpecModel):
    """Which SQL and Python steps run, and on what."""

    noun = "a document of steps"

    steps_version: Version
    """Marks a document of steps."""
    steps: tuple[WiringSpec, ...] = ()
    """One wiring for each step."""
