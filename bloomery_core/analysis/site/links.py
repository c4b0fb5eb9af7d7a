"""The graph's edges and ids, for the nodes that the page shows."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from bloomery_core.analysis.lineage.graph import (
    Edge,
    Graph,
    Node,
    NodeKind,
    RowLabel,
    column_node,
    metric_node,
)
from bloomery_core.ir.project import ProjectIR


class Link(NamedTuple):
    src: str
    dst: str
    decides: str = ""
    """The label of an edge that decides rows. Empty where it carries values."""
    is_bypassed: bool = False


def links(ir: ProjectIR, graph: Graph, shown: Collection[str]) -> list[Link]:
    """As data flows: a metric follows the marts that serve it, with no canonical nodes."""
    carriers = {
        metric_node(metric.name, metric.id): [ir.mart_named[each.name] for each in metric.marts]
        for metric in ir.metrics
        if not metric.is_builtin
    }

    def starts(src: Node, dst: Node) -> Iterator[Node]:
        if src.kind == NodeKind.CANONICAL_FIELD:
            for edge in graph.into.get(src, ()):
                yield from starts(edge.src, dst)
            return
        entity, _, name = src.name.partition(":" if src.kind == NodeKind.ROWS else ".")
        marts = [mart for mart in carriers.get(dst, ()) if mart.base == entity]
        if src.kind == NodeKind.ENTITY_FIELD:
            yield from [column_node(m.name, name) for m in marts if name in m.column_named] or [src]
        elif not (marts and src.kind == NodeKind.ROWS):  # the marts' rows lead to the metric
            yield src

    def is_drawn(edge: Edge) -> bool:
        if graph.is_bypassed(edge):
            return edge.dst.kind == NodeKind.ROWS
        return edge.dst.kind != NodeKind.MART or edge.label in ("flatten", RowLabel.ROWS)

    found = {
        Link(start.name, e.dst.name, e.label if e.decides_rows else "", graph.is_bypassed(e))
        for e in filter(is_drawn, graph.edges)
        for start in starts(e.src, e.dst)
    }
    return sorted(link for link in found if link.src in shown and link.dst in shown)


def aliases(
    graph: Graph, labels: Mapping[str, str], shown: Collection[str]
) -> dict[str, list[str]]:
    """The other names that `lineage` prints for each node. Its neighbours stand for one unshown."""
    found = defaultdict[str, list[str]](list)
    for node in graph.nodes:
        feeding = [edge.src.name for edge in graph.into.get(node, ())]
        fed = [edge.dst.name for edge in graph.out_of.get(node, ())]
        choices = ([each for each in ids if each in shown] for ids in ([node.name], feeding, fed))
        for name in dict.fromkeys(next(filter(None, choices), [])):
            found[name] += sorted({node.name, labels.get(node.name, node.name)} - {name})
    return {name: others for name, others in found.items() if others}
