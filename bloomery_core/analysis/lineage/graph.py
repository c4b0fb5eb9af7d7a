"""The dependency graph of a project, and the ids of its nodes."""

import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from graphlib import TopologicalSorter


class NodeKind(StrEnum):
    SOURCE_COLUMN = "source_column"
    ENTITY_FIELD = "entity_field"
    CANONICAL_FIELD = "canonical_field"
    METRIC = "metric"
    STEP = "step"
    MART = "mart"
    MART_COLUMN = "mart_column"
    EXPOSURE = "exposure"
    ROWS = "rows"


class RowLabel(StrEnum):
    """The labels of the edges that decide which rows there are, and carry no value."""

    KEY = "key"
    DEDUPE = "dedupe"
    RULE = "rule"
    REFERENTIAL = "referential"
    EXCLUDE = "exclude"
    EACH = "each"
    INGESTION = "ingestion"
    ERASED_ROWS = "erased_rows"
    VERSION = "version"
    QUERY = "query"
    JOIN = "join"
    WHERE = "where"
    FILTER = "filter"
    DATE_ROLE = "date_role"
    ROWS = "rows"


_ROW_LABELS = frozenset(RowLabel)


@dataclass(frozen=True)
class Node:
    kind: NodeKind
    name: str
    """The whole id, such as `metric.revenue` or `order.total`."""

    def __lt__(self, other: "Node") -> bool:
        return (self.name, self.kind) < (other.name, other.kind)


@dataclass(frozen=True, order=True)
class Edge:
    """`src` feeds `dst`."""

    src: Node
    dst: Node
    label: str

    @property
    def decides_rows(self) -> bool:
        return self.label in _ROW_LABELS


@dataclass(frozen=True)
class Graph:
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    _with_columns: Callable[[], "Graph"] | None = field(default=None, compare=False, repr=False)
    """Deferred, because it needs the specs typechecked and most walks do not."""
    _bypassed: frozenset[Edge] = field(default=frozenset(), repr=False)
    _is_partial: bool = field(default=False, repr=False)
    _classes: Mapping[Node, str] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(
        cls, edges: Iterable[Edge], nodes: Iterable[Node] = (), bypassed: Iterable[Edge] = ()
    ) -> "Graph":
        distinct = set(edges)
        ends = (end for edge in distinct for end in (edge.src, edge.dst))
        ordered = sorted(distinct, key=lambda edge: (edge.src.name, edge.dst.name, edge.label))
        return cls(tuple(sorted({*nodes, *ends})), tuple(ordered), None, frozenset(bypassed))

    @cached_property
    def with_columns(self) -> "Graph":
        return self._with_columns() if self._with_columns else self

    @cached_property
    def of_values(self) -> "Graph":
        """Less the edges that decide which rows there are."""
        edges = tuple(edge for edge in self.edges if not edge.decides_rows)
        return replace(self, edges=edges, _with_columns=None)

    @property
    def is_partial(self) -> bool:
        """Whether errors in the specs may have kept some column edges out."""
        return self._is_partial

    def classification(self, node: Node) -> str | None:
        """The class that a column or a metric states or inherits."""
        return self.with_columns._classes.get(node)

    @cached_property
    def named(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def into(self) -> dict[Node, list[Edge]]:
        return self._edges_by(lambda edge: edge.dst)

    @cached_property
    def out_of(self) -> dict[Node, list[Edge]]:
        return self._edges_by(lambda edge: edge.src)

    def is_bypassed(self, edge: Edge) -> bool:
        """Whether `edge` leads from a step to a column, or rows, whose own inputs are known.

        That depends on the step, and not on everything that the step is handed.
        """
        return edge in self._bypassed

    def in_dependency_order(self) -> tuple[Node, ...]:
        """Each node after all that feed it, and otherwise by name."""
        sorter = TopologicalSorter(
            {node: [edge.src for edge in self.into.get(node, ())] for node in self.nodes}
        )
        sorter.prepare()
        ready: list[Node] = []
        order = []
        while sorter.is_active():
            for node in sorter.get_ready():
                heapq.heappush(ready, node)
            order.append(heapq.heappop(ready))
            sorter.done(order[-1])
        return tuple(order)

    def _edges_by(self, end: Callable[[Edge], Node]) -> dict[Node, list[Edge]]:
        found = defaultdict(list)
        for edge in self.edges:
            found[end(edge)].append(edge)
        return dict(found)


RATES = Node(NodeKind.SOURCE_COLUMN, "fx_rates")
"""The catalog's table of exchange rates, as a whole. Only changes know it."""

ROWS = ":rows"
"""Ends the id of a table's rows. No field's name has a colon."""


def source_node(relation: object, path: object) -> Node:
    return Node(NodeKind.SOURCE_COLUMN, f"source.{relation}.{path}")


def source_parts(node: Node) -> tuple[str, str]:
    """The relation and the path."""
    relation, *path = re.split(r"\.(?=[$@])", node.name.removeprefix("source."), maxsplit=1)
    return relation, "".join(path)


def field_node(entity: str, name: str) -> Node:
    return Node(NodeKind.ENTITY_FIELD, f"{entity}.{name}")


def rows_node(entity: str) -> Node:
    """Which rows an entity has."""
    return Node(NodeKind.ROWS, entity + ROWS)


def mart_rows_node(mart: str) -> Node:
    return rows_node(mart_node(mart).name)


def canonical_node(name: str, stable_id: str | None = None) -> Node:
    return Node(NodeKind.CANONICAL_FIELD, f"canonical.{stable_id or name}")


def metric_node(name: str, stable_id: str | None = None) -> Node:
    return Node(NodeKind.METRIC, f"metric.{stable_id or name}")


def step_node(ref: str, stable_id: str | None = None) -> Node:
    return Node(NodeKind.STEP, f"step.{stable_id or ref}")


def mart_node(name: str) -> Node:
    """Rollups share the prefix, as they share the table names."""
    return Node(NodeKind.MART, f"mart.{name}")


def column_node(mart: str, name: str) -> Node:
    return Node(NodeKind.MART_COLUMN, f"mart.{mart}.{name}")


def exposure_node(name: str) -> Node:
    return Node(NodeKind.EXPOSURE, f"exposure.{name}")
