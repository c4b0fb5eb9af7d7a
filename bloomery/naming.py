"""Policies for where relations live in the warehouse."""

from bloomery_core.naming import DefaultNaming, Layer, NamingPolicy, PrefixNaming

__all__ = ["DefaultNaming", "Layer", "NamingPolicy", "PrefixNaming"]
