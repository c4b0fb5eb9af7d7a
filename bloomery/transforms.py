"""Add a transform of your own to the chains of mappings."""

from bloomery_core.typecheck.transforms import (
    ArgKind,
    Builder,
    OutputType,
    TransformSpec,
    register_transform,
)

__all__ = ["ArgKind", "Builder", "OutputType", "TransformSpec", "register_transform"]
