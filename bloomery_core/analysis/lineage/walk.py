"""The part of the graph that one node touches."""

from dataclasses import dataclass
from enum import StrEnum

from bloomery_core.analysis.lineage.graph import Edge, Graph, Node


class Direction(StrEnum):
    UPSTREAM = "upstream"
    DOWNSTREAM = "downstream"
    BOTH = "both"


@dataclass(frozen=True)
class Lineage:
    root: Node
    direction: Direction
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    truncated: bool = False
    """`max_depth` kept the walk from a node that it would have reached."""


def lineage(
    graph: Graph,
    root: Node,
    direction: Direction | str = Direction.UPSTREAM,
    *,
    max_depth: int | None = None,
    columns: bool = False,
) -> Lineage:
    """The nodes and edges that `root` is built from, that it feeds, or both.

    `columns` also follows what expressions read, what marts flatten and what steps declare,
    and all that decides which rows there are.
    """
    if max_depth is not None and max_depth < 0:
        raise ValueError(f"max_depth is {max_depth}; the root is at depth 0, so it cannot be less")
    direction = Direction(direction)
    graph = graph.with_columns if columns else graph
    ways = (
        [Direction.UPSTREAM, Direction.DOWNSTREAM] if direction == Direction.BOTH else [direction]
    )
    walks = [_walk(graph, root, way, max_depth) for way in ways]
    found = Graph.of((edge for edges, _ in walks for edge in edges), [root])
    return Lineage(root, direction, found.nodes, found.edges, any(cut for _, cut in walks))


def _walk(
    graph: Graph, root: Node, direction: Direction, max_depth: int | None
) -> tuple[list[Edge], bool]:
    """The edges followed, breadth first, and whether any led past `max_depth`."""
    is_upstream = direction == Direction.UPSTREAM
    leaving = graph.into if is_upstream else graph.out_of
    followed, truncated = [], False
    seen, frontier, depth = {root}, [root], 0
    while frontier:
        reached = []
        for edge in (edge for node in frontier for edge in leaving.get(node, ())):
            far = edge.src if is_upstream else edge.dst
            if graph.is_bypassed(edge) and not is_upstream and edge.src != root:
                continue
            if depth == max_depth and far not in seen:
                truncated = True
                continue
            followed.append(edge)
            if far not in seen and not (is_upstream and graph.is_bypassed(edge)):
                seen.add(far)
                reached.append(far)
        frontier, depth = reached, depth + 1
    return followed, truncated
