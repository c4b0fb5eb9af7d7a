"""The cache of semantic manifests behind the planner."""

from bloomery_core.planner.hydration import HydrationKey, LruManifestHydrator

__all__ = ["HydrationKey", "LruManifestHydrator"]
