"""How far a change travels, along the edges that lineage draws."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from bloomery_core.analysis.lineage.complete import typed_graph
from bloomery_core.analysis.lineage.graph import (
    RATES,
    Edge,
    Graph,
    Node,
    RowLabel,
    field_node,
    rows_node,
)
from bloomery_core.base.graphs import closure
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.project import ProjectIR

EACH_BUILD = frozenset(
    {RowLabel.REFERENTIAL, RowLabel.ERASED_ROWS, RowLabel.VERSION, "erasure", "rate"}
)
"""The labels of the edges that need no backfill, because each build reads them again."""


class Flow:
    def __init__(self, ir: ProjectIR) -> None:
        self.ir = ir

    def downstream(self, roots: Iterable[Node], *, without: Collection[str] = ()) -> set[Node]:
        graph, edited = self._graph, set(roots)

        def followers(node: Node) -> Iterator[Node]:
            for edge in graph.out_of.get(node, ()):
                if edge.label not in without and (node in edited or not graph.is_bypassed(edge)):
                    yield edge.dst

        return closure(edited, followers)

    def upstream(self, roots: Iterable[Node]) -> set[Node]:
        graph = self._graph

        def sources(node: Node, *, bypassed: bool = False) -> Iterator[Node]:
            return (e.src for e in graph.into.get(node, ()) if graph.is_bypassed(e) == bypassed)

        reached = closure(roots, sources)
        return reached.union(*(sources(node, bypassed=True) for node in reached))

    def inputs_of(self, entity: Entity) -> set[Node]:
        """What the entity's mappings read, and the rates."""
        own = {rows_node(entity.name), *(field_node(entity.name, f.name) for f in entity.fields)}
        edges = (edge for node in own for edge in self._graph.into.get(node, ()))
        return {edge.src for edge in edges if edge.label not in EACH_BUILD} - own

    @cached_property
    def _graph(self) -> Graph:
        typed = typed_graph(self.ir)
        converted = (Edge(RATES, edge.dst, "") for edge in typed.edges if edge.label == "rate")
        return Graph.of([*typed.edges, *converted], (), filter(typed.is_bypassed, typed.edges))
