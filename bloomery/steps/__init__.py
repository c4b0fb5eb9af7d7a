"""Manifests, the registry that holds them, and the contract of a Python step."""

from bloomery.steps.contract import assert_step_contract
from bloomery_core.steps.manifest import (
    StepInput,
    StepManifest,
    StepOutput,
    StepParameter,
    StepProduces,
)
from bloomery_core.steps.registry import EMPTY_REGISTRY, StepRegistry

__all__ = [
    "EMPTY_REGISTRY",
    "StepInput",
    "StepManifest",
    "StepOutput",
    "StepParameter",
    "StepProduces",
    "StepRegistry",
    "assert_step_contract",
]
