"""The compiled project, as a handle to pass on."""

from bloomery_core.compiler import project_fingerprint
from bloomery_core.ir.node import Materialization
from bloomery_core.ir.project import ProjectIR
from bloomery_core.naming import Layer
from bloomery_core.resolve.reachability import UnreachableMetric

__all__ = ["Layer", "Materialization", "ProjectIR", "UnreachableMetric", "project_fingerprint"]
