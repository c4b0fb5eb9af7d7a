"""Parse specs from YAML text."""

from bloomery_core.spec import Catalog, Project, load_catalog, load_project

__all__ = ["Catalog", "Project", "load_catalog", "load_project"]
