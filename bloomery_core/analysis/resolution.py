"""`resolve`: what the documents reach and connect, before any type is checked."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from graphlib import CycleError

from bloomery_core.analysis.lineage.complete import with_columns
from bloomery_core.analysis.lineage.declared import declared_graph
from bloomery_core.analysis.lineage.graph import Graph, Node
from bloomery_core.base.errors import CircularDerivation
from bloomery_core.compiler import run_stages
from bloomery_core.resolve.reachability import UnreachableMetric, unreachable_metrics
from bloomery_core.resolve.references import check_references
from bloomery_core.spec import Catalog, Project
from bloomery_core.steps.registry import EMPTY_REGISTRY, StepRegistry


class Provenance(StrEnum):
    DIRECT = "direct"
    """A canonical field, read from the source."""
    RECIPE = "recipe"
    NATIVE = "native"
    """A field with no link to the catalog."""


@dataclass(frozen=True)
class FieldProvenance:
    entity: str
    field: str
    mapping: str
    """The name of the document that maps it."""
    provenance: Provenance
    recipe_id: str | None = None


@dataclass(frozen=True)
class Resolution:
    reachable_metrics: tuple[str, ...]
    unreachable_metrics: tuple[UnreachableMetric, ...]
    provenance: tuple[FieldProvenance, ...]
    topo_order: tuple[Node, ...]
    graph: Graph


def resolve(
    project: Project, catalog: Catalog | None = None, *, steps: StepRegistry = EMPTY_REGISTRY
) -> Resolution:
    """Check references and recipes, and find which metrics the mappings reach.

    `steps` gives the annotated models, and the columns for `lineage(..., columns=True)`.
    """
    check_references(project, catalog, (step.ref for step in (*steps.annotated, *steps.bare)))
    # Only the typechecker can tell what a bare model reads and returns.
    compiled = run_stages(project, catalog, steps).ir.steps if steps.bare else ()
    inferred = [step for step in compiled if step.is_inferred]
    graph = declared_graph(project, catalog, steps.annotated, inferred)
    try:
        order = graph.in_dependency_order()
    except CycleError as error:
        cycle = " -> ".join(node.name for node in error.args[1])
        places = [each.at() for each in project.steps] + [each.at for each in steps.annotated]
        places += [each.at for each in inferred]
        raise CircularDerivation(
            f"these depend on each other: {cycle}",
            at=places[0] if places else None,
            hint="give one of the steps another input",
        ) from None

    unreachable = unreachable_metrics(project, catalog)
    blocked = {metric.name for metric in unreachable}
    return Resolution(
        tuple(name for name in project.metrics if name not in blocked),
        unreachable,
        _provenance(project),
        order,
        replace(graph, _with_columns=partial(_with_columns, graph, project, catalog, steps)),
    )


def _with_columns(
    graph: Graph, project: Project, catalog: Catalog | None, steps: StepRegistry
) -> Graph:
    progress = run_stages(project, catalog, steps)
    return replace(with_columns(graph, progress.ir), _is_partial=progress.error is not None)


def _provenance(project: Project) -> tuple[FieldProvenance, ...]:
    found = []
    for mapping in project.mappings:
        for name, filled in mapping.all_fields.items():
            is_linked = project.entities[mapping.target].fields[name].canonical is not None
            kind = Provenance.DIRECT if is_linked else Provenance.NATIVE
            kind = Provenance.RECIPE if filled.recipe else kind
            found.append(
                FieldProvenance(mapping.target, name, mapping.at().file, kind, filled.recipe)
            )
    return tuple(sorted(found, key=lambda each: (each.entity, each.field, each.mapping)))
