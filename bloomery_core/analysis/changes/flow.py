"""How far a change travels: along values, as lineage does, and also through which rows exist."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from bloomery_core.analysis.changes.rules import (
    can_fire,
    judged_by,
    parent_fields,
    parent_of,
    rules_of,
)
from bloomery_core.analysis.lineage import graph
from bloomery_core.analysis.lineage.columns import (
    column_edges,
    inputs_of,
    own_columns_read,
    own_relations,
    through,
)
from bloomery_core.analysis.lineage.graph import (
    Edge,
    Graph,
    Node,
    field_node,
    mart_node,
    mart_rows_node,
    rows_node,
)
from bloomery_core.analysis.lineage.tracing import traced
from bloomery_core.base.graphs import closure
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.marts import Aggregate, Computed, Flattened, Mart, MartColumn, QualityFlagged
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_MART
from bloomery_core.ir.steps import Step
from bloomery_core.ir.terms import names_in, paths_in
from bloomery_core.resolve.step_inputs import is_generated

REFERENTIAL = "referential"
"""The label of an edge that needs no backfill, because each build judges such rules again."""

_FLAGGING = (Disposition.FLAG, Disposition.UNKNOWN_MEMBER)

_Feeds = Iterator[tuple[Iterable[Node], Node]]
"""Nodes, each time with one that they all feed."""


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
        seen = [step for step in ir.steps if self._is_seen_through(step)]
        feeds = (
            *(feed for entity in ir.entities for feed in self._entity_feeds(entity)),
            *(feed for mart in ir.marts for feed in self._mart_feeds(mart)),
            *self._metric_feeds(),
            *(feed for step in seen for feed in self._model_feeds(step)),
        )
        edges = (Edge(source, fed, "") for sources, fed in feeds for source in sources)
        lookups = (edge for entity in ir.entities for edge in self._lookups(entity))
        models = {graph.step_node(step.ref) for step in seen}
        columns = (edge for edge in column_edges(ir) if edge.dst not in models)
        return Graph.of([*columns, *edges, *lookups])

    def _is_seen_through(self, step: Step) -> bool:
        """A generated column has no node, and depends on all of the others."""
        origins = traced(step, lambda _: ()).values() if step.is_inferred else ()
        return step.is_inferred and not any(is_generated(n) for each in origins for _, n in each)

    def _model_feeds(self, model: Step) -> _Feeds:
        marts = {mart.table: mart_rows_node(mart.name) for mart in self.ir.marts}
        sources = [each.source for each in model.inputs]
        rows = [rows_node(each.name) for each in sources if each.schema == "silver"]
        rows += [
            marts[each.name] for each in sources if each.schema == "gold" and each.name in marts
        ]
        yield rows, rows_node(model.ref)
        yield from (([origin], made) for origin, made in through(model, self._own))

    def _lookups(self, entity: Entity) -> Iterator[Edge]:
        for rule in (each for each in rules_of(entity) if each.relationship):
            parent = parent_of(entity, rule, self.ir)
            for name in parent_fields(entity, rule, self.ir).values():
                yield Edge(field_node(parent, name), rows_node(entity.name), REFERENTIAL)

    def _judged(self, entity: Entity, *dispositions: Disposition) -> list[Node]:
        """The fields that decide whether a row meets one of `dispositions`."""
        names = (
            name
            for mapping in entity.mappings
            for rule in mapping.rules
            if rule.disposition in dispositions and can_fire(rule, mapping)
            for name in judged_by(entity, rule, self.ir)
        )
        return _fields(entity, names)

    def _entity_feeds(self, entity: Entity) -> _Feeds:
        rows = rows_node(entity.name)
        yield _fields(entity, entity.version_key), rows
        yield _fields(entity, entity.dedupe.order if entity.dedupe else ()), rows
        yield self._judged(entity, Disposition.QUARANTINE), rows
        yield [rows, *self._judged(entity, *_FLAGGING)], mart_rows_node(QUALITY_MART.name)
        for mapping in entity.mappings:
            paths = [path for term in mapping.exclude for path in paths_in(term)]
            paths += [*filter(None, [mapping.each]), *(path for _, path in mapping.ingestion)]
            yield own_columns_read(mapping, paths, self._own), rows
            for filled in mapping.fields:
                if filled.rate_lookups:
                    yield [graph.RATES], field_node(entity.name, filled.field)
        for field in entity.fields:
            yield [rows], field_node(entity.name, field.name)
            if canonical := self.ir.canonical_named.get(field.canonical or ""):
                linked = graph.canonical_node(canonical.name, canonical.id)
                yield [field_node(entity.name, field.name)], linked

    def _mart_feeds(self, mart: Mart) -> _Feeds:
        rows = mart_rows_node(mart.name)
        yield [mart_rows_node(mart.stacked_on) if mart.stacked_on else rows_node(mart.base)], rows
        joined_by: dict[str, list[Node]] = {"": []}
        entities = {"": mart.base}
        for hop in mart.hops:
            entities[hop.prefix] = hop.entity
            keys = _join_fields(entities[hop.origin], hop.entity, hop.on)
            is_anchored = hop.as_of and hop in mart.own_hops
            anchor = [graph.column_node(mart.name, hop.as_of or "")] if is_anchored else []
            joined_by[hop.prefix] = [*joined_by[hop.origin], *keys, *anchor]

        def joins(column: MartColumn) -> Iterator[Node]:
            """What decides which rows a column's values are taken from."""
            match None if column.inherited else column.origin:
                case Flattened(prefix):
                    yield from joined_by[prefix]
                case Aggregate(summary):
                    for step in mart.summaries[summary].joins:
                        yield from _join_fields(step.child, step.parent, step.on)
                case QualityFlagged():
                    yield from self._judged(self.ir.entity_named[mart.base], *_FLAGGING)
                case Computed(value):
                    for each in mart.hidden:
                        yield from joins(each) if each.name in names_in(value) else ()

        for column in mart.columns:
            yield [rows, *joins(column)], graph.column_node(mart.name, column.name)
        for name in names_in(mart.where.condition) if mart.where else ():
            column = mart.readable[name]
            yield [*inputs_of(mart, column), *joins(column)], rows

    def _metric_feeds(self) -> _Feeds:
        ir = self.ir
        nodes = {each.name: graph.metric_node(each.name, each.id) for each in ir.metrics}
        for metric in ir.metrics:
            needed = (ir.canonical_named[name] for name in metric.requires)
            yield (graph.canonical_node(each.name, each.id) for each in needed), nodes[metric.name]
            yield (nodes[name] for name in metric.requires_metrics), nodes[metric.name]
            yield (mart_rows_node(each.name) for each in metric.marts), nodes[metric.name]
            if metric.grain:
                yield [rows_node(metric.grain)], nodes[metric.name]
        for exposure in ir.exposures:
            shown = [*(nodes[name] for name in exposure.metrics), *map(mart_node, exposure.marts)]
            yield [*shown, *map(mart_rows_node, exposure.marts)], graph.exposure_node(exposure.name)


def _fields(entity: Entity, names: Iterable[str]) -> list[Node]:
    """Ingestion columns are no fields, and have no node."""
    return [field_node(entity.name, name) for name in names if name in entity.field_named]


def _join_fields(near: str, far: str, on: tuple[tuple[str, str], ...]) -> list[Node]:
    return [node for a, b in on for node in (field_node(near, a), field_node(far, b))]
