"""The compiled project, as a handle to pass on."""

from bloomery_core.compiler import project_fingerprint

from bloomery_core.ir.project import ProjectIR
from bloomery_core.naming import Layer

__all__ = ["Layer", "ProjectIR", "project_fingerprint"]
