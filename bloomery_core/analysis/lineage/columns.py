"""The edges that carry values from column to column, which only the typechecked project knows."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product

from bloomery_core.analysis.lineage.graph import (
    Edge,
    Node,
    canonical_node,
    column_node,
    exposure_node,
    field_node,
    mart_node,
    metric_node,
    source_node,
)
from bloomery_core.base.graphs import closure
from bloomery_core.base.naming import DefaultNaming, Layer
from bloomery_core.ir.entities import INGESTION_TYPES, Entity, Mapping
from bloomery_core.ir.marts import Aggregate, Bucket, Computed, Flattened, Mart, MartColumn
from bloomery_core.ir.metric_kinds import Conversion, Measure
from bloomery_core.ir.metrics import Metric, Rollup
from bloomery_core.ir.project import FxRates, ProjectIR
from bloomery_core.ir.shared_dimensions import default_time
from bloomery_core.ir.terms import SourcePath, Term, names_in, paths_in
from bloomery_core.resolve.dependencies import silver
from bloomery_core.resolve.step_inputs import is_generated
from bloomery_core.spec.reserved import VALIDITY_COLUMNS

OwnRelations = dict[str, dict[str, Node]]
"""The columns of each relation that the project builds, by the name that a spec reads it by."""


def column_edges(ir: ProjectIR, own: OwnRelations) -> Iterator[Edge]:
    for entity in ir.entities:
        if not entity.step:
            yield from _entity_edges(entity, ir, own)
        for field in entity.fields:
            if linked := ir.canonical_named.get(field.canonical or ""):
                meaning = canonical_node(linked.name, linked.id)
                yield Edge(field_node(entity.name, field.name), meaning, "canonical")
    for mart in ir.marts:
        for column in mart.columns:
            node = column_node(mart.name, column.name)
            yield from (Edge(read, node, "flatten") for read in inputs_of(mart, column))
            yield Edge(node, mart_node(mart.name), "flatten")
    for metric in metrics_in_use(ir):
        yield from _metric_edges(metric, ir)
    for exposure in ir.exposures:
        shown = (*_metric_nodes(exposure.metrics, ir), *map(mart_node, exposure.marts))
        yield from (Edge(each, exposure_node(exposure.name), "depends_on") for each in shown)
    for rollup in ir.rollups:
        yield from _rollup_edges(rollup, ir)


def own_relations(ir: ProjectIR) -> OwnRelations:
    def written(name: str, layer: Layer) -> str:
        return ".".join(DefaultNaming().relation(name, layer))

    found: OwnRelations = {}
    for entity in ir.entities:
        fields = {each.name.lower(): field_node(entity.name, each.name) for each in entity.fields}
        if changed_at := entity.history and entity.history.changed_at:
            fields |= dict.fromkeys(VALIDITY_COLUMNS, field_node(entity.name, changed_at))
        found[written(entity.name, Layer.SILVER)] = fields
    for output in (output for step in ir.steps for output in step.outputs):
        columns = {c.name.lower(): field_node(output.entity, c.name) for c in output.columns}
        found[written(output.entity, Layer.SILVER)] = columns
    for mart in ir.marts:
        columns = {each.name.lower(): column_node(mart.name, each.name) for each in mart.columns}
        found[f"{Layer.GOLD}.{mart.table}"] = columns
    return found


def own_columns_read(
    mapping: Mapping, paths: Iterable[SourcePath], own: OwnRelations
) -> Iterator[Node]:
    """What `paths` read, where the mapping's source is one of the project's own relations."""
    columns = own.get(str(mapping.source), {})
    for path in paths:
        name = path.column or (mapping.each and mapping.each.column) or ""
        if name.lower() in columns:
            yield columns[name.lower()]
        elif is_generated(name) and name not in INGESTION_TYPES:
            yield from columns.values()  # it has no node, and depends on all of the others


def nodes_read(mapping: Mapping, paths: Iterable[SourcePath], own: OwnRelations) -> Iterator[Node]:
    """The paths themselves, or else the project's own columns that they read."""
    if str(mapping.source) in own:
        return own_columns_read(mapping, paths, own)
    return (source_node(mapping.source, path) for path in paths)


def relation_columns(columns: Iterable[tuple[str, str]], own: OwnRelations) -> Iterator[Node]:
    for relation, name in columns:
        if relation not in own:
            yield source_node(relation, f"$.{name}")
        elif name.lower() in own[relation]:
            yield own[relation][name.lower()]


def metrics_in_use(ir: ProjectIR) -> list[Metric]:
    """The project's own, and the built-in ones that those or an exposure read."""
    named = ir.metric_named
    roots = [metric.name for metric in ir.metrics if not metric.is_builtin]
    roots += (name for exposure in ir.exposures for name in exposure.metrics)
    used = closure(roots, lambda name: named[name].requires_metrics if name in named else ())
    return [metric for metric in ir.metrics if metric.name in used]


def _metric_nodes(names: Iterable[str], ir: ProjectIR) -> Iterator[Node]:
    found = filter(None, map(ir.metric_named.get, names))
    return (metric_node(each.name, each.id) for each in found)


def _metric_edges(metric: Metric, ir: ProjectIR) -> Iterator[Edge]:
    node = metric_node(metric.name, metric.id)
    for needed in filter(None, map(ir.canonical_named.get, metric.requires)):
        yield Edge(canonical_node(needed.name, needed.id), node, "requires")
    for part in _metric_nodes(metric.requires_metrics, ir):
        yield Edge(part, node, "requires_metrics")
    kind = metric.definition
    read = read_by(metric, ir, names_in(kind.value) if isinstance(kind, Measure) else None)
    yield from (Edge(column, node, "expr") for column, _ in read)


def read_by(
    metric: Metric, ir: ProjectIR, names: Iterable[str] | None = None
) -> Iterator[tuple[Node, list[Node]]]:
    """Each field and mart column that a metric reads itself, with the fields behind it.

    `names` are some of those that a measure reads.
    """
    measure = metric.definition
    if isinstance(measure, Conversion):
        yield from _matched_by(measure, ir)
    if not isinstance(measure, Measure) or metric.is_builtin or metric.grain is None:
        return
    for name in measure.columns_read if names is None else names:
        if name in ir.entity_named[metric.grain].field_named:
            field = field_node(metric.grain, name)
            yield field, [field]
        for mart in (ir.mart_named[mention.name] for mention in metric.marts):
            if column := mart.column_named.get(name):
                yield column_node(mart.name, name), _behind(mart, column)


def _matched_by(conversion: Conversion, ir: ProjectIR) -> Iterator[tuple[Node, list[Node]]]:
    """On each of its marts, the things that convert and the time of each row."""
    for name, things in conversion.things:
        if mart := ir.mart_named.get(name):
            for column in (mart.column_named[things], default_time(mart)):
                yield column_node(mart.name, column.name), _behind(mart, column)


def _entity_edges(entity: Entity, ir: ProjectIR, own: OwnRelations) -> Iterator[Edge]:
    for mapping in entity.mappings:
        for filled in mapping.fields:
            node = field_node(entity.name, filled.field)
            for name in names_in(filled.value):
                yield Edge(field_node(entity.name, name), node, "expr")
            origins = [*own_columns_read(mapping, paths_in(filled.value), own)]
            origins += nodes_read(mapping, paths_in(filled.direct), own) if filled.direct else ()
            yield from (Edge(origin, node, "direct") for origin in origins)
            if filled.rate_lookups and (rates := ir.fx_rates):
                columns = ((silver(rates.relation), name) for name in rate_columns(rates))
                yield from (Edge(each, node, "rate") for each in relation_columns(columns, own))
        for rule in mapping.rules:
            if rule.repair and rule.field:
                node = field_node(entity.name, rule.field)
                for name in set(names_in(rule.repair)) - {rule.field}:
                    yield Edge(field_node(entity.name, name), node, "expr")
    for erasure in entity.erasures:
        # The key decides each row already.
        naming = [field_node(entity.name, name) for name in erasure.by if name not in entity.key]
        if requests := erasure.requests:
            naming += own_columns_read(requests, requests.paths_read, own)
        erased = (field_node(entity.name, name) for name in erasure.fields)
        yield from (Edge(a, b, "erasure") for a, b in product(naming, erased) if a != b)


def rate_columns(rates: FxRates) -> tuple[str, ...]:
    return rates.from_currency, rates.to_currency, rates.rate, rates.valid_from, rates.valid_to


def _values(summarized: Aggregate) -> Iterable[Term]:
    return summarized.value, *(term for term, _ in summarized.order)


def inputs_of(
    mart: Mart, column: MartColumn, terms_of: Callable[[Aggregate], Iterable[Term]] = _values
) -> Iterator[Node]:
    """The fields, and the columns of this mart or the one below, that a column is made from."""
    if mart.stacked_on and column.inherited:
        yield column_node(mart.stacked_on, column.inherited)
        return
    match origin := column.origin:
        case Flattened():
            yield field_node(origin.entity, origin.field)
        case Bucket():
            yield from inputs_of(mart, mart.column_named[origin.column], terms_of)
        case Aggregate():
            field_of = mart.summaries[origin.summary].field_of
            names = (name for term in terms_of(origin) for name in names_in(term))
            yield from (field_node(*field_of(name)) for name in names)
        case Computed():
            for name in names_in(origin.value):
                if name in mart.column_named:
                    yield column_node(mart.name, name)
                else:
                    yield from inputs_of(mart, mart.readable[name], terms_of)


def _behind(mart: Mart, column: MartColumn) -> list[Node]:
    """The fields that a column comes from, through any other columns."""
    columns = {column_node(m.name, c.name): (m, c) for m in mart.stack for c in m.columns}
    read = partial(inputs_of, terms_of=lambda summarized: summarized.terms)
    reached = closure(
        read(mart, column), lambda node: read(*columns[node]) if node in columns else ()
    )
    return sorted(reached - columns.keys(), key=lambda node: node.name)


def _rollup_edges(rollup: Rollup, ir: ProjectIR) -> Iterator[Edge]:
    origins = {kept.name: (column_node(rollup.of, kept.name), "rollup") for kept in rollup.keep}
    for metric in (ir.metric_named[mention.name] for mention in rollup.measures):
        if isinstance(metric.definition, Measure):
            origins[metric.name] = (metric_node(metric.name, metric.id), "measure")
    for name, (origin, label) in origins.items():
        yield Edge(origin, column_node(rollup.name, name), label)
        yield Edge(column_node(rollup.name, name), mart_node(rollup.name), "flatten")
