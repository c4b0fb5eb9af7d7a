"""The edges that decide which rows there are: keys, rules, joins, filters and date roles."""

from collections.abc import Iterable, Iterator

from bloomery_core.analysis.lineage.columns import (
    OwnRelations,
    inputs_of,
    metrics_in_use,
    nodes_read,
    read_by,
)
from bloomery_core.analysis.lineage.graph import (
    Edge,
    Node,
    RowLabel,
    column_node,
    field_node,
    mart_node,
    mart_rows_node,
    metric_node,
    rows_node,
)
from bloomery_core.analysis.lineage.rules import (
    can_fire,
    judged_by,
    parent_fields,
    parent_of,
    rules_of,
)
from bloomery_core.ir.entities import Entity, Mapping, Source
from bloomery_core.ir.marts import (
    Aggregate,
    Bucket,
    Computed,
    Flattened,
    Mart,
    MartColumn,
    QualityFlagged,
)
from bloomery_core.ir.metric_kinds import Balance, Measure
from bloomery_core.ir.metrics import Metric
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_MART
from bloomery_core.ir.terms import SourcePath, names_in, paths_in

_FLAGGING = (Disposition.FLAG, Disposition.UNKNOWN_MEMBER)


def row_edges(ir: ProjectIR, own: OwnRelations) -> Iterator[Edge]:
    metrics = metrics_in_use(ir)
    for entity in ir.entities:
        yield from _entity_edges(entity, ir, own)
    for mart in ir.marts:
        yield from _MartRows(mart, ir).edges()
    for metric in metrics:
        yield from _metric_edges(metric, ir)
    is_exposed = any(QUALITY_MART.name in exposure.marts for exposure in ir.exposures)
    if is_exposed or any(metric.is_builtin for metric in metrics):
        counts = mart_rows_node(QUALITY_MART.name)
        yield from deciding([counts], mart_node(QUALITY_MART.name), RowLabel.ROWS)
        for entity in ir.entities:
            yield from deciding([rows_node(entity.name)], counts, RowLabel.ROWS)
            yield from deciding(_judged(entity, ir, *_FLAGGING), counts, RowLabel.RULE)


def deciding(nodes: Iterable[Node], decided: Node, label: RowLabel) -> Iterator[Edge]:
    return (Edge(node, decided, label.value) for node in nodes)


def rows_of(source: Source, ir: ProjectIR) -> list[Node]:
    """The rows of the relation that `source` names, if it is one of the project's."""
    if entity := ir.entity_in(source):
        return [rows_node(entity.name)]
    marts = ir.marts if source.schema == "gold" else ()
    return [mart_rows_node(mart.name) for mart in marts if mart.table == source.name]


def version_edges(source: Source, reader: Node, ir: ProjectIR) -> Iterator[Edge]:
    """Where builds observe versions, a change to any field adds a row for what reads them all."""
    entity = ir.entity_in(source)
    if entity and entity.history and not entity.history.changed_at:
        yield from deciding(_fields(entity, entity.field_named), reader, RowLabel.VERSION)


def _entity_edges(entity: Entity, ir: ProjectIR, own: OwnRelations) -> Iterator[Edge]:
    rows, order = rows_node(entity.name), entity.dedupe.order if entity.dedupe else ()

    def read(mapping: Mapping, paths: Iterable[SourcePath], label: RowLabel) -> Iterator[Edge]:
        return deciding(nodes_read(mapping, paths, own), rows, label)

    yield from deciding(_fields(entity, entity.version_key), rows, RowLabel.KEY)
    yield from deciding(_fields(entity, order), rows, RowLabel.DEDUPE)
    yield from deciding(_judged(entity, ir, Disposition.QUARANTINE), rows, RowLabel.RULE)
    for rule in (each for each in rules_of(entity) if each.relationship):
        parent, names = parent_of(entity, rule, ir), parent_fields(entity, rule, ir).values()
        yield from deciding((field_node(parent, n) for n in names), rows, RowLabel.REFERENTIAL)
    for mapping in entity.mappings:
        yield from deciding(rows_of(mapping.source, ir), rows, RowLabel.ROWS)
        yield from version_edges(mapping.source, rows, ir)
        yield from read(mapping, filter(None, [mapping.each]), RowLabel.EACH)
        for condition in mapping.exclude:
            yield from read(mapping, paths_in(condition), RowLabel.EXCLUDE)
        for name, path in mapping.ingestion:
            label = RowLabel.DEDUPE if name in order else RowLabel.INGESTION
            yield from read(mapping, [path], label)
    for erasure in (each for each in entity.erasures if each.removes_rows):
        naming = (name for name in erasure.by if name not in entity.key)
        yield from deciding(_fields(entity, naming), rows, RowLabel.ERASED_ROWS)
        if requests := erasure.requests:
            yield from read(requests, requests.paths_read, RowLabel.ERASED_ROWS)
    for field in entity.fields:
        yield from deciding([rows], field_node(entity.name, field.name), RowLabel.ROWS)


def _judged(entity: Entity, ir: ProjectIR, *dispositions: Disposition) -> list[Node]:
    """The fields that decide whether a row meets one of `dispositions`."""
    names = (
        name
        for mapping in entity.mappings
        for rule in mapping.rules
        if rule.disposition in dispositions and can_fire(rule, mapping)
        for name in judged_by(entity, rule, ir)
    )
    return _fields(entity, names)


def _fields(entity: Entity, names: Iterable[str]) -> list[Node]:
    """Ingestion columns are no fields."""
    return [field_node(entity.name, name) for name in names if name in entity.field_named]


class _MartRows:
    def __init__(self, mart: Mart, ir: ProjectIR) -> None:
        self._mart, self._ir = mart, ir
        self._joined_by: dict[str, list[Node]] = {"": []}
        entities = {"": mart.base}
        for hop in mart.hops:
            entities[hop.prefix] = hop.entity
            keys = _join_fields(entities[hop.origin], hop.entity, hop.on)
            anchor = self._named(hop.as_of) if hop.as_of and hop in mart.own_hops else []
            self._joined_by[hop.prefix] = [*self._joined_by[hop.origin], *keys, *anchor]

    def edges(self) -> Iterator[Edge]:
        mart, rows = self._mart, mart_rows_node(self._mart.name)
        base = mart_rows_node(mart.stacked_on) if mart.stacked_on else rows_node(mart.base)
        yield from deciding([base], rows, RowLabel.ROWS)
        for name in names_in(mart.where.condition) if mart.where else ():
            yield from deciding(self._named(name), rows, RowLabel.WHERE)
        for column in mart.columns:
            node = column_node(mart.name, column.name)
            yield from deciding([rows], node, RowLabel.ROWS)
            for nodes, label in self._choosers(column):
                yield from deciding(nodes, node, label)

    def _named(self, name: str) -> list[Node]:
        """A column; or all that is behind it, where the mart does not show it."""
        mart = self._mart
        if name in mart.column_named:
            return [column_node(mart.name, name)]
        column = mart.readable[name]
        return [
            *inputs_of(mart, column),
            *(n for nodes, _ in self._choosers(column) for n in nodes),
        ]

    def _choosers(self, column: MartColumn) -> Iterator[tuple[Iterable[Node], RowLabel]]:
        """What decides which rows a column's values are taken from."""
        mart = self._mart
        match origin := None if column.inherited else column.origin:
            case Flattened():
                yield self._joined_by[origin.prefix], RowLabel.JOIN
            case Bucket():
                yield from self._choosers(mart.column_named[origin.column])
            case Aggregate():
                summary = mart.summaries[origin.summary]
                for step in summary.joins:
                    yield _join_fields(step.child, step.parent, step.on), RowLabel.JOIN
                names = names_in(origin.where) if origin.where else ()
                yield (field_node(*summary.field_of(name)) for name in names), RowLabel.FILTER
            case QualityFlagged():
                yield _judged(self._ir.entity_named[mart.base], self._ir, *_FLAGGING), RowLabel.RULE
            case Computed():
                for each in mart.hidden:
                    yield from self._choosers(each) if each.name in names_in(origin.value) else ()


def _join_fields(near: str, far: str, on: tuple[tuple[str, str], ...]) -> list[Node]:
    return [node for a, b in on for node in (field_node(near, a), field_node(far, b))]


def _metric_edges(metric: Metric, ir: ProjectIR) -> Iterator[Edge]:
    node, kind = metric_node(metric.name, metric.id), metric.definition
    if metric.grain in ir.entity_named:
        yield from deciding([rows_node(metric.grain)], node, RowLabel.ROWS)
    yield from deciding((mart_rows_node(each.name) for each in metric.marts), node, RowLabel.ROWS)
    for mart in filter(None, (ir.mart_named.get(each.name) for each in metric.marts)):
        days = (c for c in mart.columns if isinstance(c.origin, Bucket) and c.origin.grain == "day")
        yield from deciding(
            (column_node(mart.name, c.name) for c in days), node, RowLabel.DATE_ROLE
        )
    if isinstance(kind, Measure):
        names = [name for each in kind.filters for name in names_in(each.condition)]
        names += (kind.over, *kind.per) if isinstance(kind, Balance) else ()
        yield from deciding((each for each, _ in read_by(metric, ir, names)), node, RowLabel.FILTER)
