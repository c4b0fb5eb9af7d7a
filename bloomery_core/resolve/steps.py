"""Resolves the steps that write relations, once everything that they may read is known."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bloomery_core.base.errors import Failures, SpecWarning, StepDeterminismError
from bloomery_core.ir.entities import Source
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.steps import PythonBody, Step, StepInput, StepOutput
from bloomery_core.resolve.fields import located_parameters
from bloomery_core.resolve.step_inputs import Upstream
from bloomery_core.resolve.step_lineage import Lineage
from bloomery_core.resolve.step_outputs import output_entities
from bloomery_core.resolve.step_queries import check_columns, checked
from bloomery_core.resolve.step_wiring import Use, uses_of
from bloomery_core.spec import Project
from bloomery_core.steps.directives import directives_of, per_row_columns
from bloomery_core.steps.registry import StepRegistry

__all__ = ["output_entities", "resolve_steps"]


def resolve_steps(
    project: Project, steps: StepRegistry, ir: ProjectIR, failures: Failures
) -> ProjectIR:
    uses = uses_of(project, steps, Failures())  # `output_entities` has reported those that fail
    outputs = {
        use.entity(name): each for use in uses for name, each in use.definition.outputs.items()
    }
    moved = {
        written: f"silver.{use.entity(output)}" for use in uses for output, written in _moved(use)
    }
    upstream, resolved, warnings = Upstream(ir, outputs, moved), [], [*_inputs_of_macros(steps)]
    for use in uses:
        warnings += _overruled(use)
        with failures.gathering():
            resolved.append((_step(use, project, upstream, warnings), use.definition))

    lineage = Lineage(upstream, resolved)
    # A step that failed leaves a gap in the graph, in which a true claim would look false.
    claims = failures if len(resolved) == len(uses) else Failures()
    traced = tuple(lineage.traced(step, definition, claims) for step, definition in resolved)
    every = sorted((*ir.steps, *traced), key=lambda step: step.ref)
    return replace(ir, steps=tuple(every), warnings=(*ir.warnings, *warnings))


def _step(use: Use, project: Project, upstream: Upstream, warnings: list[SpecWarning]) -> Step:
    definition, wiring, failures = use.definition, use.wiring, Failures()
    failures.add(*_determinism_errors(use))
    inputs = {}
    for name, expected in definition.inputs.items():
        with failures.gathering():
            inputs[name] = upstream.read(name, _source(use, name, upstream), expected)
    with failures.gathering():
        written = located_parameters(wiring, wiring.parameters) if wiring else {}
        parameters = definition.arguments(written, use.at)
    failures.raise_any()

    body = (
        definition.body if isinstance(definition.body, PythonBody) else definition.sql_body(use.at)
    )
    step = Step(
        ref=definition.ref,
        version=definition.version,
        id=wiring.id if wiring else None,
        runtime_lock=definition.runtime_lock,
        body=body if isinstance(body, PythonBody) else body.text,
        inputs=_sorted(inputs),
        outputs=tuple(_outputs(use)),
        parameters=tuple(parameters.items()),
        seed=wiring.seed if wiring else None,
        at=use.at,
    )
    if isinstance(body, PythonBody):
        return step
    output = next(iter(definition.outputs.values()))  # any others have the same columns
    with failures.gathering():
        definition.require_placeholders(body, step.arguments)
    with failures.gathering():
        query, read = checked(step, body, output, inputs, project, upstream, warnings)
        is_listed = bool(query) or check_columns(body, read, output, upstream)
        per_row = per_row_columns(body)
    failures.raise_any()
    warnings += _unread(step, read)
    return replace(
        step,
        inputs=_sorted(inputs | read),
        query=query,
        dialect=body.dialect,
        dialect_at=next((at for _, at in directives_of(body).get("dialect", [])), body.at),
        is_traced=definition.lineage != "coarse",
        hides_columns=not is_listed,
        per_row=per_row,
        body_at=body.at,
    )


def _source(use: Use, name: str, upstream: Upstream) -> Source:
    expected = use.definition.inputs[name]
    if use.wiring is None:
        return upstream.named(expected.relation or name, expected.at)
    written, at = use.wiring.inputs[name], use.wiring.at("inputs", name)
    if not isinstance(written, str):
        declared_in, table = written.names
        return Source(name=table, declared_in=declared_in, is_ref=True, at=at)
    return upstream.named(written if "." in written else f"silver.{written}", at)


def _outputs(use: Use) -> Iterator[StepOutput]:
    for name, table in sorted(use.definition.outputs.items()):
        yield StepOutput(
            name=name,
            entity=use.entity(name),
            columns=table.columns,
            key=table.key,
            references=tuple(sorted(table.references.items())),
            at=table.at,
        )


def _determinism_errors(use: Use) -> Iterator[StepDeterminismError]:
    step, wiring = use.definition, use.wiring
    if wiring is None:
        return
    if step.determinism == "nondeterministic":
        yield StepDeterminismError(
            f"step '{step.use}' is nondeterministic, so a rebuild would give other rows",
            at=use.at,
            hint="pass clocks in as parameters, and draw random numbers from a `seed`",
        )
    elif step.determinism == "seeded" and wiring.seed is None:
        message = f"step '{step.use}' is seeded, and is given no seed"
        yield StepDeterminismError(message, at=use.at, hint="add `seed: <a whole number>`")
    elif step.determinism == "pure" and wiring.seed is not None:
        hint = "remove it, or declare `determinism: seeded` in the manifest"
        message = f"step '{step.use}' is pure, so it takes no seed"
        yield StepDeterminismError(message, at=wiring.at("seed"), hint=hint)


def _moved(use: Use) -> Iterator[tuple[str, str]]:
    for output, written in use.wiring.outputs.items() if use.wiring else ():
        if written.rpartition(".")[0] not in ("", "silver"):
            yield output, written


def _overruled(use: Use) -> Iterator[SpecWarning]:
    """What a wiring or a manifest asks for, and does not get."""
    step = use.definition
    for output, written in _moved(use):
        assert use.wiring
        yield SpecWarning(
            "StepOutputSchema",
            f"steps write to the silver schema, so {written} is silver.{use.entity(output)}",
            use.wiring.at("outputs", output),
            hint=f"write silver.{use.entity(output)}",
        )
    if step.kind == "python_model" and step.lineage == "column":
        yield SpecWarning(
            "CoarseStepLineage",
            f"step '{step.use}' asks for `lineage: column`, and Python cannot be traced",
            step.at,
            hint="write `lineage: coarse`, or annotate the function and use `TableField(lineage=)`",
        )


def _inputs_of_macros(steps: StepRegistry) -> Iterator[SpecWarning]:
    for macro in steps.macros:
        for name, declared in macro.inputs.items():
            yield SpecWarning(
                "UnreadStepInput",
                f"macro '{macro.use}' reads no relation, so its input '{name}' has no effect",
                declared.at,
                hint="remove `inputs`; a macro's values come through `accepts`",
            )


def _unread(step: Step, read: Mapping[str, StepInput]) -> Iterator[SpecWarning]:
    sources = {each.source for each in read.values()}
    for wired in step.inputs:
        if wired.source not in sources:
            yield SpecWarning(
                "UnreadStepInput",
                f"the body of step '{step.use}' does not read {wired.source}",
                wired.at,
                hint=f"write `FROM {wired.name}` in it, which follows the wiring",
            )


def _sorted(inputs: Mapping[str, StepInput]) -> tuple[StepInput, ...]:
    return tuple(each for _, each in sorted(inputs.items()))
