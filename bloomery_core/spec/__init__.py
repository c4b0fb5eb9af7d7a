"""Parse: YAML text becomes spec models that know their file, line and column."""

from bloomery_core.spec.catalog import Catalog
from bloomery_core.spec.project import Project, SpecKind, load_catalog, load_project
from bloomery_core.spec.settings import Settings, load_settings

__all__ = [
    "Catalog",
    "Project",
    "Settings",
    "SpecKind",
    "load_catalog",
    "load_project",
    "load_settings",
]
