"""All that is known of the specs without data, refusals included."""

from bloomery_core.analysis.evidence import (
    Advisory,
    CheckedSurfaces,
    Gap,
    MartSummary,
    OpenDecision,
    RecipeOption,
    SpecEvidence,
    evaluate,
)

__all__ = [
    "Advisory",
    "CheckedSurfaces",
    "Gap",
    "MartSummary",
    "OpenDecision",
    "RecipeOption",
    "SpecEvidence",
    "evaluate",
]
