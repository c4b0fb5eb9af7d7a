"""The check that every result of a Python step must pass."""

from collections.abc import Mapping
from typing import Any

__all__ = ["assert_step_contract"]


def assert_step_contract(outputs: Mapping[str, Any], manifest: Mapping[str, Any]) -> None:
    """Raise `StepContractViolation` unless `outputs` are what `manifest` declares.

    `outputs` are Arrow tables or pandas DataFrames by name, and `manifest` is a manifest as data.
    """
    from bloomery_core.runtime.contract import checked_outputs  # PyArrow is optional

    checked_outputs(outputs, dict(manifest))
