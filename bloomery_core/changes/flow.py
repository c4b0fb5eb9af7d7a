"""How far a change travels: along values, as lineage does, and also through which rows exist."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from bloomery_core.analysis import graph
from bloomery_core.analysis.columns import column_edges, own_columns_read, own_relations
from bloomery_core.analysis.graph import Edge, Graph, Node, field_node, mart_node, rows_node
from bloomery_core.ir.entities import Entity, Mapping, Rule
from bloomery_core.ir.marts import Aggregate, Flattened, Mart
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Call, names_in, paths_in, walk
from bloomery_core.typecheck.operations import can_fail

REFERENTIAL = "referential"
"""The label of an edge that needs no backfill, because each build judges such rules again."""

Item = TypeVar("Item")
_Feeds = Iterator[tuple[Iterable[Node], Node]]


class Flow:
    def __init__(self, ir: ProjectIR) -> None:
        self.ir, self._own = ir, own_relations(ir)

    def downstream(self, roots: Iterable[Node], *, without: str | None = None) -> set[Node]:
        def followers(node: Node) -> Iterator[Node]:
            return (edge.dst for edge in self._graph.out_of.get(node, ()) if edge.label != without)

        return closure(roots, followers)

    def upstream(self, roots: Iterable[Node]) -> set[Node]:
        return closure(roots, lambda node: (edge.src for edge in self._graph.into.get(node, ())))

    def inputs_of(self, entity: Entity) -> set[Node]:
        """What the entity's mappings read of the project's own relations, and the rates."""
        own = {rows_node(entity.name), *(field_node(entity.name, f.name) for f in entity.fields)}
        edges = (edge for node in own for edge in self._graph.into.get(node, ()))
        return {edge.src for edge in edges if edge.label != REFERENTIAL} - own

    @cached_property
    def _graph(self) -> Graph:
        ir = self.ir
        feeds = (
            *(feed for entity in ir.entities for feed in self._entity_feeds(entity)),
            *(feed for mart in ir.marts for feed in self._mart_feeds(mart)),
            *self._metric_feeds(),
        )
        return Graph.of(
            [
                *column_edges(ir),
                *(Edge(source, fed, "") for sources, fed in feeds for source in sources),
                *(
                    Edge(
                        rows_node(parent_of(entity, rule, ir)), rows_node(entity.name), REFERENTIAL
                    )
                    for entity in ir.entities
                    for mapping in entity.mappings
                    for rule in mapping.rules
                    if rule.relationship
                ),
            ]
        )

    def _entity_feeds(self, entity: Entity) -> _Feeds:
        rows = rows_node(entity.name)
        deciding = [*entity.version_key, *(entity.dedupe.order if entity.dedupe else ())]
        for mapping in entity.mappings:
            for rule in mapping.rules:
                if rule.disposition == Disposition.QUARANTINE and can_fire(rule, mapping):
                    deciding += judged_by(entity, rule, self.ir)
            paths = [path for term in mapping.exclude for path in paths_in(term)]
            paths += [*filter(None, [mapping.each]), *(path for _, path in mapping.ingestion)]
            yield own_columns_read(mapping, paths, self._own), rows
            for filled in mapping.fields:
                if any(
                    isinstance(each, Call) and each.op == "fx_rate" for each in walk(filled.value)
                ):
                    yield [graph.RATES], field_node(entity.name, filled.field)
        yield (
            (field_node(entity.name, name) for name in deciding if name in entity.field_named),
            rows,
        )
        for field in entity.fields:
            yield [rows], field_node(entity.name, field.name)
            if canonical := self.ir.canonical_named.get(field.canonical or ""):
                linked = graph.canonical_node(canonical.name, canonical.id)
                yield [field_node(entity.name, field.name)], linked

    def _mart_feeds(self, mart: Mart) -> _Feeds:
        rows = rows_node(mart_node(mart.name).name)
        yield [rows_node(mart.base)], rows
        joined_by: dict[str, list[Node]] = {"": []}
        entities = {"": mart.base}
        for hop in mart.hops:
            entities[hop.prefix] = hop.entity
            keys = _join_fields(entities[hop.origin], hop.entity, hop.on)
            anchor = [graph.column_node(mart.name, hop.as_of)] if hop.as_of else []
            joined_by[hop.prefix] = [*joined_by[hop.origin], *keys, *anchor]
        for column in mart.columns:
            node = graph.column_node(mart.name, column.name)
            yield [rows], node
            if isinstance(column.origin, Flattened):
                yield joined_by[column.origin.prefix], node
            elif isinstance(column.origin, Aggregate):
                for step in mart.summaries[column.origin.summary].path:
                    yield _join_fields(step.child, step.parent, step.on), node

    def _metric_feeds(self) -> _Feeds:
        ir = self.ir
        nodes = {each.name: graph.metric_node(each.name, each.id) for each in ir.metrics}
        for metric in ir.metrics:
            needed = (ir.canonical_named[name] for name in metric.requires)
            yield (graph.canonical_node(each.name, each.id) for each in needed), nodes[metric.name]
            yield (nodes[name] for name in metric.requires_metrics), nodes[metric.name]
            tables = [*(mart_node(each.name).name for each in metric.marts), metric.grain]
            yield (rows_node(table) for table in tables if table), nodes[metric.name]
        for exposure in ir.exposures:
            shown = [*(nodes[name] for name in exposure.metrics), *map(mart_node, exposure.marts)]
            yield shown, graph.exposure_node(exposure.name)


def parent_of(entity: Entity, rule: Rule, ir: ProjectIR) -> str:
    link = ir.relationship_named[rule.relationship or ""]
    return link.to_entity if link.from_entity == entity.name else link.from_entity


def judged_by(entity: Entity, rule: Rule, ir: ProjectIR) -> tuple[str, ...]:
    """The fields that a rule reads."""
    if rule.relationship:
        link = ir.relationship_named[rule.relationship]
        return tuple(
            ours if link.from_entity == entity.name else theirs for ours, theirs in link.via
        )
    return (rule.field,) if rule.field else names_in(rule.violation) if rule.violation else ()


def can_fire(rule: Rule, mapping: Mapping) -> bool:
    filled = mapping.field_named.get(rule.field or "")
    return rule.kind != "coercible" or bool(filled and can_fail(filled.value))


def _join_fields(near: str, far: str, on: tuple[tuple[str, str], ...]) -> list[Node]:
    return [node for a, b in on for node in (field_node(near, a), field_node(far, b))]


def closure(roots: Iterable[Item], neighbours: Callable[[Item], Iterable[Item]]) -> set[Item]:
    reached = set(roots)
    pending = list(reached)
    while pending:
        fresh = set(neighbours(pending.pop())) - reached
        reached |= fresh
        pending += fresh
    return reached
