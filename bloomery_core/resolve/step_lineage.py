"""Checks each `lineage=` claim against what lies upstream of its step."""

from collections.abc import Sequence
from dataclasses import replace

from bloomery_core.base.errors import Failures, StepError, suggest
from bloomery_core.base.graphs import closure
from bloomery_core.ir.steps import Step, StepInput
from bloomery_core.resolve.dependencies import relation_graph, silver
from bloomery_core.resolve.step_inputs import Upstream
from bloomery_core.steps.definition import Claim, Definition


class Lineage:
    """Turns each `lineage=` claim into the relation and the column that it means."""

    def __init__(self, upstream: Upstream, steps: Sequence[tuple[Step, Definition]]) -> None:
        self._upstream = upstream
        every = (*upstream.ir.steps, *(step for step, _ in steps))
        self._graph = relation_graph(replace(upstream.ir, steps=every))
        self._described: dict[type, set[str]] = {}
        for name, table in upstream.outputs.items():
            self._describe(table.schema, silver(name))
        for step, definition in steps:
            for read in step.inputs:
                if (expected := definition.inputs.get(read.name)) and expected.projection:
                    self._describe(expected.projection.schema, str(read.source))

    def traced(self, step: Step, definition: Definition, failures: Failures) -> Step:
        for read in step.inputs:
            if (expected := definition.inputs.get(read.name)) and expected.projection:
                for claim in expected.projection.claims:
                    with failures.gathering():
                        self._check_projected(claim, read)
        outputs = []
        for output in step.outputs:
            found: dict[str, list[tuple[str, str]]] = {}
            for claim in definition.outputs[output.name].claims:
                with failures.gathering():
                    found.setdefault(claim.column, []).extend(
                        (each, claim.origin_column) for each in self._origins(claim, step.inputs)
                    )
            columns = (replace(c, lineage=tuple(found.get(c.name, ()))) for c in output.columns)
            outputs.append(replace(output, columns=tuple(columns)))
        return replace(step, outputs=tuple(outputs))

    def _describe(self, schema: type | None, relation: str) -> None:
        for each in schema.__mro__ if schema else ():
            self._described.setdefault(each, set()).add(relation)

    def _check_projected(self, claim: Claim, read: StepInput) -> None:
        origins = self._origins(claim, [replace(read, columns=None)])
        if str(read.source) in origins and claim.origin_column != claim.column:
            raise _false_claim(
                claim, "and a projection does not rename", "give it the upstream name"
            )

    def _origins(self, claim: Claim, inputs: Sequence[StepInput]) -> list[str]:
        """The inputs that the claim names; or failing that, relations further upstream."""
        if isinstance(claim.origin, str):
            named = {claim.origin, silver(claim.origin), claim.origin.removeprefix("bronze.")}
        else:
            named = self._described.get(claim.origin, set())
        if direct := [each for each in inputs if str(each.source) in named]:
            if not any(_is_given(each, claim.origin_column) for each in direct):
                raise _false_claim(claim, "which the step is not given", "add it to the projection")
            origins = sorted({str(each.source) for each in direct})
        else:
            sources = (str(each.source) for each in inputs)
            upstream: set[str] = closure(sources, lambda each: self._graph.get(each, ()))
            origins = sorted(named & upstream)
        if not origins:
            read = ", ".join(str(each.source) for each in inputs) or "nothing"
            fix = f'the step reads {read}; name a column of those, as Schema["x"] or "entity.x"'
            raise _false_claim(claim, "which is not upstream of it", fix)
        for name in filter(None, map(self._entity, origins)):
            present = self._upstream.columns_of(self._upstream.ir.entity_named[name])
            if claim.origin_column not in present:
                raise _false_claim(
                    claim, "which does not exist", suggest(claim.origin_column, present)
                )
        return origins

    def _entity(self, relation: str) -> str | None:
        schema, _, name = relation.partition(".")
        return name if schema == "silver" and name in self._upstream.ir.entity_named else None


def _is_given(read: StepInput, column: str) -> bool:
    return read.columns is None or any(each.name == column for each in read.columns)


def _false_claim(claim: Claim, problem: str, hint: str) -> StepError:
    if isinstance(claim.origin, str):
        origin = f"{claim.origin}.{claim.origin_column}"
    else:
        origin = f"{claim.origin.__name__}['{claim.origin_column}']"
    message = f"the column '{claim.column}' claims lineage from {origin}, {problem}"
    return StepError(message, at=claim.at, hint=hint)
