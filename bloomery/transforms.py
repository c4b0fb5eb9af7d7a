"""Add a transform of your own to the chains of mappings."""

from bloomery_core.typecheck.transforms import ArgKind, TransformSpec, register_transform

__all__ = ["ArgKind", "TransformSpec", "register_transform"]
