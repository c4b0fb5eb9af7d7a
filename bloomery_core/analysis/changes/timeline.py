"""One node, followed through several versions of the specs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby, pairwise

from bloomery_core.analysis.changes.differences import Comparison, Difference
from bloomery_core.analysis.changes.flow import Flow
from bloomery_core.analysis.changes.traits import Effect, Facet
from bloomery_core.analysis.lineage.complete import with_columns
from bloomery_core.analysis.lineage.declared import declared_graph, node_labels
from bloomery_core.analysis.lineage.graph import ROWS, Graph, Node, NodeKind, field_node
from bloomery_core.analysis.lineage.walk import Direction, lineage
from bloomery_core.compiler import build_project_ir
from bloomery_core.ir.project import ProjectIR
from bloomery_core.spec import Catalog, Project
from bloomery_core.steps.registry import EMPTY_REGISTRY, StepRegistry


@dataclass(frozen=True)
class SpecVersion:
    label: str
    project: Project
    catalog: Catalog | None = None
    steps: StepRegistry = EMPTY_REGISTRY


class MatchedBy(StrEnum):
    ID = "id"
    NAME = "name"


@dataclass(frozen=True)
class FacetDelta:
    facet: Facet
    field: str
    old: str | None = None
    new: str | None = None


@dataclass(frozen=True)
class TimelineEntry:
    label: str
    present: bool


@dataclass(frozen=True)
class TimelineChange:
    node: str
    """The node asked for or one upstream of it, by name. An entity stands for its rows."""
    before: str
    after: str
    matched_by: MatchedBy
    facets: tuple[FacetDelta, ...] = ()
    reaches: tuple[str, ...] = ()
    """The marts and exposures downstream of `node`."""


@dataclass(frozen=True)
class Timeline:
    node: str
    entries: tuple[TimelineEntry, ...]
    changes: tuple[TimelineChange, ...]


@dataclass(frozen=True, eq=False)
class Compiled:
    label: str
    ir: ProjectIR
    graph: Graph
    labels: dict[str, str]

    @classmethod
    def of(cls, version: SpecVersion) -> "Compiled":
        ir = build_project_ir(version.project, version.catalog, steps=version.steps)
        graph = with_columns(declared_graph(version.project, version.catalog), ir)
        return cls(version.label, ir, graph, node_labels(version.project, version.catalog))

    def spellings(self, node: Node) -> set[str]:
        """Its id, its name, and the name that it says it had."""
        entity, _, name = node.name.partition(".")
        owner = self.ir.entity_named.get(entity)
        field = owner and owner.field_named.get(name)
        former = (
            [field_node(entity, field.renamed_from).name] if field and field.renamed_from else []
        )
        return {node.name, self.labels.get(node.name, node.name), *former}


def timeline(history: Iterable[SpecVersion], node: str) -> Timeline:
    """Which versions have `node`, and how it and all that it is built from changed between them.

    `history` runs from the oldest version to the newest.
    """
    return follow([Compiled.of(version) for version in history], node)


def follow(versions: list[Compiled], name: str) -> Timeline:
    found = _trace(versions, name)
    present = [version for version in versions if version in found]
    return Timeline(
        name,
        tuple(TimelineEntry(version.label, version in found) for version in versions),
        tuple(
            change for old, new in pairwise(present) for change in _changes(old, new, found[new])
        ),
    )


def _trace(versions: list[Compiled], name: str) -> dict[Compiled, Node]:
    """The node in each version that has it, under whatever id it has there."""
    found = {each: each.graph.named[name] for each in versions if name in each.graph.named}
    for ordered in (versions, versions[::-1]):
        last = None
        for version in ordered:
            if last and version not in found and (node := _counterpart(found[last], last, version)):
                found[version] = node
            last = version if version in found else last
    return found


def _counterpart(node: Node, version: Compiled, other: Compiled) -> Node | None:
    if node.name in other.graph.named:
        return other.graph.named[node.name]
    spellings = version.spellings(node)
    for candidate in other.graph.nodes:
        has_two_ids = node.name in version.labels and candidate.name in other.labels
        if not has_two_ids and spellings & other.spellings(candidate):
            return candidate
    return None


def _changes(old: Compiled, new: Compiled, root: Node) -> Iterator[TimelineChange]:
    flow = Flow(new.ir)
    declared = lineage(new.graph, root).nodes
    upstream = flow.upstream(declared)

    def place(difference: Difference) -> str:
        # A mart's columns are reported with the mart, unless one of them was asked for.
        node = root if difference.node == root else difference.subject.node
        return node.name if node else ""

    relevant = [
        each
        for each in Comparison(old.ir, new.ir).differences
        if (each.node in upstream or each.subject.node in upstream)
        and (each.trait or each.subject.kind in ("quality", "dedupe"))
        and not (each.subject.kind in ("entity", "quarantine") and each.effect == Effect.NONE)
    ]
    for name, group in groupby(sorted(relevant, key=place), place):
        differences = list(group)
        reached = flow.downstream(filter(None, (each.node for each in differences)))
        if node := new.graph.named.get(name):
            reached.update(lineage(new.graph, node, Direction.DOWNSTREAM).nodes)
        consumers = (
            each.name for each in reached if each.kind in (NodeKind.MART, NodeKind.EXPOSURE)
        )
        yield TimelineChange(
            new.labels.get(name, name).removesuffix(ROWS),
            old.label,
            new.label,
            MatchedBy.ID if name in new.labels and name in old.labels else MatchedBy.NAME,
            tuple(sorted(map(_delta, differences), key=lambda each: (each.facet, each.field))),
            tuple(sorted(set(consumers) - {name})),
        )


def _delta(difference: Difference) -> FacetDelta:
    subject, trait = difference.subject, difference.trait
    prefix = {"quality": [subject.name], "dedupe": ["dedupe"]}.get(subject.kind, [])
    name = " ".join([*prefix, *([trait.name] if trait else [])])
    facet = (trait or next(iter(subject.traits.values()))).facet
    return FacetDelta(facet, name, *difference.texts)
