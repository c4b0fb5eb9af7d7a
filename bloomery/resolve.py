"""What the specs reach, and where each thing comes from."""

from bloomery_core.analysis.declared import node_labels
from bloomery_core.analysis.graph import Edge, Graph, Node, NodeKind
from bloomery_core.analysis.resolution import FieldProvenance, Provenance, Resolution, resolve
from bloomery_core.analysis.walk import Direction, Lineage, lineage
from bloomery_core.changes.timeline import (
    FacetDelta,
    MatchedBy,
    SpecVersion,
    Timeline,
    TimelineChange,
    TimelineEntry,
    timeline,
)
from bloomery_core.changes.traits import Facet
from bloomery_core.compiler import Stage, build_project_ir

__all__ = [
    "Direction",
    "Edge",
    "Facet",
    "FacetDelta",
    "FieldProvenance",
    "Graph",
    "Lineage",
    "MatchedBy",
    "Node",
    "NodeKind",
    "Provenance",
    "Resolution",
    "SpecVersion",
    "Stage",
    "Timeline",
    "TimelineChange",
    "TimelineEntry",
    "build_project_ir",
    "lineage",
    "node_labels",
    "resolve",
    "timeline",
]
