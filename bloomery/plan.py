"""What changes between two versions of the specs."""

from bloomery_core.changes.plan import BackfillScope, Change, Plan, ReplayScope, plan
from bloomery_core.changes.traits import ChangeClass

__all__ = ["BackfillScope", "Change", "ChangeClass", "Plan", "ReplayScope", "plan"]
