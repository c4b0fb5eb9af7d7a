"""The edges that only the typechecked project knows: expressions, mart columns, step columns."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from bloomery_core.analysis.lineage.graph import (
    Edge,
    Graph,
    Node,
    NodeKind,
    column_node,
    field_node,
    mart_node,
    metric_node,
    source_node,
    step_node,
)
from bloomery_core.analysis.lineage.tracing import traced
from bloomery_core.base.graphs import closure
from bloomery_core.base.naming import DefaultNaming, Layer
from bloomery_core.ir.entities import Entity, Mapping
from bloomery_core.ir.marts import Aggregate, Bucket, Computed, Flattened, Mart, MartColumn
from bloomery_core.ir.metric_kinds import Conversion, Measure
from bloomery_core.ir.metrics import Metric, Rollup
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.shared_dimensions import default_time
from bloomery_core.ir.steps import Step
from bloomery_core.ir.terms import SourcePath, names_in, paths_in
from bloomery_core.resolve.step_inputs import is_generated


def with_columns(graph: Graph, ir: ProjectIR) -> Graph:
    fields = (
        field_node(entity.name, field.name) for entity in ir.entities for field in entity.fields
    )
    edges, bypassed, own = [*graph.edges, *column_edges(ir)], [], own_relations(ir)
    for step in ir.steps:
        node = step_node(step.ref, step.id)
        for origin, made in through(step, own):
            edges.append(Edge(origin, made, f"step:{step.use}"))
            bypassed.append(Edge(node, made, "step_output"))
            if origin.kind == NodeKind.SOURCE_COLUMN:
                edges.append(Edge(origin, node, "step_input"))
    classes = {node: level for node, level in _classes(ir) if level}
    return replace(Graph.of(edges, [*graph.nodes, *fields], bypassed), _classes=classes)


def _classes(ir: ProjectIR) -> Iterator[tuple[Node, str | None]]:
    for entity in ir.entities:
        yield from ((field_node(entity.name, f.name), f.classification) for f in entity.fields)
    for output in (output for step in ir.steps for output in step.outputs):
        yield from ((field_node(output.entity, c.name), c.classification) for c in output.columns)
    for mart in ir.marts:
        yield from ((column_node(mart.name, c.name), c.classification) for c in mart.columns)
    yield from ((metric_node(each.name, each.id), each.classification) for each in ir.metrics)
    for rollup in ir.rollups:
        kept = ir.mart_named[rollup.of].column_named
        for name in (each.name for each in (*rollup.keep, *rollup.measures)):
            if origin := kept.get(name) or ir.metric_named.get(name):
                yield column_node(rollup.name, name), origin.classification


def column_edges(ir: ProjectIR) -> Iterator[Edge]:
    own = own_relations(ir)
    for entity in ir.entities:
        if not entity.step:
            yield from _entity_edges(entity, own)
    for step in ir.steps:
        yield from _step_edges(step, own)
    for mart in ir.marts:
        for column in mart.columns:
            node = column_node(mart.name, column.name)
            yield from (Edge(read, node, "flatten") for read in inputs_of(mart, column))
            yield Edge(node, mart_node(mart.name), "flatten")
    for metric in ir.metrics:
        node = metric_node(metric.name, metric.id)
        yield from (Edge(read, node, "expr") for read, _ in read_by(metric, ir))
    for rollup in ir.rollups:
        yield from _rollup_edges(rollup, ir)


OwnRelations = dict[str, dict[str, Node]]
"""The columns of each relation that the project builds, by the name that a spec reads it by."""


def own_relations(ir: ProjectIR) -> OwnRelations:
    def written(name: str, layer: Layer) -> str:
        return ".".join(DefaultNaming().relation(name, layer))

    found: OwnRelations = {}
    for entity in ir.entities:
        fields = {each.name.lower(): field_node(entity.name, each.name) for each in entity.fields}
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


def read_by(metric: Metric, ir: ProjectIR) -> Iterator[tuple[Node, list[Node]]]:
    """Each field, or else mart column, that a metric reads itself, with the fields behind it."""
    measure = metric.definition
    if isinstance(measure, Conversion):
        yield from _matched_by(measure, ir)
    if not isinstance(measure, Measure) or metric.is_builtin or metric.grain is None:
        return
    for name in measure.columns_read:
        if name in ir.entity_named[metric.grain].field_named:
            field = field_node(metric.grain, name)
            yield field, [field]
            continue
        for mart in (ir.mart_named[mention.name] for mention in metric.marts):
            if column := mart.column_named.get(name):
                yield column_node(mart.name, name), _behind(mart, column)


def _matched_by(conversion: Conversion, ir: ProjectIR) -> Iterator[tuple[Node, list[Node]]]:
    """On each of its marts, the things that convert and the time of each row."""
    for name, things in conversion.things:
        if mart := ir.mart_named.get(name):
            for column in (mart.column_named[things], default_time(mart)):
                yield column_node(mart.name, column.name), _behind(mart, column)


def _entity_edges(entity: Entity, own: OwnRelations) -> Iterator[Edge]:
    for mapping in entity.mappings:
        for filled in mapping.fields:
            node = field_node(entity.name, filled.field)
            for name in names_in(filled.value):
                yield Edge(field_node(entity.name, name), node, "expr")
            for origin in own_columns_read(mapping, paths_in(filled.value), own):
                yield Edge(origin, node, "direct")


def _step_edges(step: Step, own: OwnRelations) -> Iterator[Edge]:
    node = step_node(step.ref, step.id)
    for each in step.inputs:
        relation = str(each.source)
        projected = [column.name for column in each.columns or ()]
        # Generated columns, which have no node, depend on all of the others.
        if not projected or any(map(is_generated, projected)):
            projected += own.get(relation, each.requires)
        for read in _nodes(((relation, name) for name in projected), own):
            yield Edge(read, node, "step_input")
    for output in step.outputs:
        for column in output.columns:
            yield Edge(node, field_node(output.entity, column.name), "step_output")


def through(step: Step, own: OwnRelations) -> Iterator[tuple[Node, Node]]:
    """Each column that a step reads, with one that is declared or seen to come from it."""
    seen = traced(step, lambda relation: own.get(relation, ()))
    for output in step.outputs:
        for column in output.columns:
            for origin in _nodes(column.lineage or seen.get(column.name, ()), own):
                yield origin, field_node(output.entity, column.name)


def _nodes(columns: Iterable[tuple[str, str]], own: OwnRelations) -> Iterator[Node]:
    for relation, name in columns:
        if relation not in own:
            yield source_node(relation, f"$.{name}")
        elif name.lower() in own[relation]:
            yield own[relation][name.lower()]


def inputs_of(mart: Mart, column: MartColumn) -> Iterator[Node]:
    """The fields, and the columns of this mart or the one below, that a column is made from."""
    if mart.stacked_on and column.inherited:
        yield column_node(mart.stacked_on, column.inherited)
        return
    match origin := column.origin:
        case Flattened():
            yield field_node(origin.entity, origin.field)
        case Bucket():
            yield from inputs_of(mart, mart.column_named[origin.column])
        case Aggregate():
            field_of = mart.summaries[origin.summary].field_of
            names = (name for term in origin.terms for name in names_in(term))
            yield from (field_node(*field_of(name)) for name in names)
        case Computed():
            for name in names_in(origin.value):
                if name in mart.column_named:
                    yield column_node(mart.name, name)
                else:
                    yield from inputs_of(mart, mart.readable[name])


def _behind(mart: Mart, column: MartColumn) -> list[Node]:
    """The fields that a column comes from, through any other columns."""
    columns = {column_node(m.name, c.name): (m, c) for m in mart.stack for c in m.columns}
    reached = closure(
        inputs_of(mart, column), lambda node: inputs_of(*columns[node]) if node in columns else ()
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
