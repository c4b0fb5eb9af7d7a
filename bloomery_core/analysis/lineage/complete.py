"""The graph of columns: all that the typechecked project adds to the declared graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from bloomery_core.analysis.lineage.columns import column_edges, own_relations
from bloomery_core.analysis.lineage.graph import (
    Graph,
    Node,
    NodeKind,
    column_node,
    field_node,
    metric_node,
    source_node,
    source_parts,
)
from bloomery_core.analysis.lineage.rows import row_edges
from bloomery_core.analysis.lineage.steps import StepEdges
from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.location import NOWHERE
from bloomery_core.ir.project import ProjectIR
from bloomery_core.typecheck.paths import parse_path


def typed_graph(ir: ProjectIR) -> Graph:
    """`plan` follows these edges too, so it names nothing that lineage does not show."""
    own = own_relations(ir)
    steps = [StepEdges(step, ir, own) for step in ir.steps]
    return Graph.of(
        [*column_edges(ir, own), *row_edges(ir, own), *(e for each in steps for e in each.edges())],
        (field_node(entity.name, field.name) for entity in ir.entities for field in entity.fields),
        (edge for each in steps for edge in each.bypassed()),
    )


def with_columns(declared: Graph, ir: ProjectIR) -> Graph:
    typed, written = typed_graph(ir), _spellings(declared.nodes)
    edges = (replace(e, src=src) for e in typed.edges for src in written.get(e.src, [e.src]))
    nodes = (*declared.nodes, *(node for node in typed.nodes if node not in written))
    whole = Graph.of([*declared.edges, *edges], nodes, filter(typed.is_bypassed, typed.edges))
    return replace(whole, _classes={node: level for node, level in _classes(ir) if level})


def _spellings(nodes: Iterable[Node]) -> dict[Node, list[Node]]:
    """How the documents write each source path. The IR has `$.status` for their `$.Status`."""
    found = defaultdict(list)
    for node in nodes:
        if node.kind == NodeKind.SOURCE_COLUMN:
            relation, path = source_parts(node)
            with suppress(BloomeryError):  # `check` reports a path that cannot be read
                found[source_node(relation, parse_path(path, NOWHERE, in_each=True))].append(node)
    return found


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
