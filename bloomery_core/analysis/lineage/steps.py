"""The edges into, through and out of a step."""

from collections.abc import Iterator

from bloomery_core.analysis.lineage.columns import OwnRelations, relation_columns
from bloomery_core.analysis.lineage.graph import (
    Edge,
    Node,
    NodeKind,
    RowLabel,
    field_node,
    rows_node,
    step_node,
)
from bloomery_core.analysis.lineage.rows import deciding, rows_of, version_edges
from bloomery_core.analysis.lineage.tracing import traced
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.steps import Step
from bloomery_core.resolve.step_inputs import is_generated


class StepEdges:
    """Unless its query is wholly traced, anything that a step is handed may decide its rows."""

    def __init__(self, step: Step, ir: ProjectIR, own: OwnRelations) -> None:
        self._step, self._ir, self._own = step, ir, own
        self._node = step_node(step.ref, step.id)
        self._traced = traced(step, lambda relation: own.get(relation, ()))
        self._origins = {
            field_node(output.entity, column.name): self._nodes_behind(column.name, column.lineage)
            for output in step.outputs
            for column in output.columns
        }

    def edges(self) -> Iterator[Edge]:
        deciders = list(relation_columns(self._traced.rows, self._own))
        read = (*deciders, *(node for origins in self._origins.values() for node in origins))
        sources = (node for node in read if node.kind == NodeKind.SOURCE_COLUMN)
        yield from (Edge(node, self._node, "step_input") for node in (*self._handed(), *sources))
        for made, origins in self._origins.items():
            yield Edge(self._node, made, "step_output")
            yield from (Edge(origin, made, f"step:{self._step.use}") for origin in origins)
        inputs = [rows for each in self._step.inputs for rows in rows_of(each.source, self._ir)]
        for output in self._step.outputs:
            rows = rows_node(output.entity)
            yield from deciding(deciders, rows, RowLabel.QUERY)
            yield from deciding([self._node, *inputs], rows, RowLabel.ROWS)
            for each in self._step.inputs:
                yield from version_edges(each.source, rows, self._ir)

    def bypassed(self) -> Iterator[Edge]:
        is_whole = self._traced.is_whole
        for made, origins in self._origins.items():
            if origins or is_whole:
                yield Edge(self._node, made, "step_output")
        for output in self._step.outputs if is_whole else ():
            yield from deciding([self._node], rows_node(output.entity), RowLabel.ROWS)

    def _nodes_behind(self, column: str, declared: tuple[tuple[str, str], ...]) -> list[Node]:
        seen = self._traced.values.get(column, frozenset())
        origins = {*declared, *seen} if self._traced.is_whole else declared or seen
        return list(relation_columns(origins, self._own))

    def _handed(self) -> Iterator[Node]:
        for each in self._step.inputs:
            relation = str(each.source)
            projected = [column.name for column in each.columns or ()]
            # Generated columns, which have no node, depend on all of the others.
            if not projected or any(map(is_generated, projected)):
                projected += self._own.get(relation, each.requires)
            yield from relation_columns(((relation, name) for name in projected), self._own)
