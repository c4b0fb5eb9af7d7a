"""Marts and their asserts."""

from bloomery_core import types
from bloomery_core.errors import Failures, GuardrailError
from bloomery_core.ir.marts import HAS_QUALITY_FLAGS, Mart, MartAssert, MartColumn, QualityFlagged
from bloomery_core.ir.node import Disposition, Metadata
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Ref
from bloomery_core.resolve.flatten import Flattening
from bloomery_core.resolve.lookup import faulty_entities, find, require_built, require_comparable
from bloomery_core.resolve.storage import materialization_of, partitions_of, readers_of
from bloomery_core.spec import Project
from bloomery_core.spec.marts import DateStep, MartAssertSpec, MartSpec, SummarizeStep, ViaStep
from bloomery_core.typecheck.operations import aggregate_type, comparable
from bloomery_core.typecheck.rules import range_violation

_PLACED = ("grain", "base", "reading", "measures", "materialization", "partition_by", "grants")
"""The keys that guardrails point at."""


def resolve_marts(project: Project, ir: ProjectIR, failures: Failures) -> tuple[Mart, ...]:
    """Those whose columns all resolve."""
    broken = project.relationships.keys() - ir.relationship_named
    faulty, marts = faulty_entities(project, ir), []
    for name, spec in project.marts.items():
        with failures.gathering():
            if spec.base not in faulty and broken.isdisjoint(spec.relationships):
                marts.append(_mart(name, spec, _flattened(spec, ir), failures))
    return tuple(marts)


def _flattened(spec: MartSpec, ir: ProjectIR) -> Flattening:
    at = spec.at("base")
    base = require_built(find("entity", spec.base, ir.entity_named, at), at)
    if not base.key:
        message = f"a mart has one row for each key of its base, and '{base.name}' has no key"
        raise GuardrailError(message, at=at, hint="mark its key with TableField(key=True)")
    flattening, failures = Flattening(ir, base, at), Failures()
    lost: list[str] = []  # the columns, prefixes and roles of the steps that failed
    for step in spec.flatten:
        known_before = len(failures.found)
        if not _builds_on(step, tuple(lost), flattening):
            with failures.gathering():
                flattening.apply(step)
            if len(failures.found) == known_before:
                continue
        lost += step.columns if isinstance(step, SummarizeStep) else [_stem(step)]
    failures.raise_any()
    if base.declares_rules:
        flags = MartColumn(name=HAS_QUALITY_FLAGS, type=types.BOOL, origin=QualityFlagged(), at=at)
        flattening.add([flags], "rename that one")
    return flattening


def _stem(step: ViaStep | DateStep) -> str:
    return step.prefix if isinstance(step, ViaStep) else step.role


def _builds_on(
    step: ViaStep | DateStep | SummarizeStep, lost: tuple[str, ...], flattening: Flattening
) -> bool:
    """Whether the step would fail only because an earlier one did."""
    if not lost or isinstance(step, SummarizeStep):
        return False
    read = step.date if isinstance(step, DateStep) else step.as_of
    if read and read not in flattening.columns and read.startswith(lost):
        return True
    link = flattening.ir.relationship_named.get(step.via) if isinstance(step, ViaStep) else None
    return link is not None and link.from_entity not in flattening.prefixes


def _mart(name: str, spec: MartSpec, flattening: Flattening, failures: Failures) -> Mart:
    asserts: dict[str, MartAssert] = {}
    for each in spec.assert_:
        with failures.gathering():
            if each.name in asserts:
                message = f"the mart '{name}' has two asserts named '{each.name}'"
                raise GuardrailError(message, at=each.at("name"), hint="rename one")
            asserts[each.name] = _assert(each, flattening)
    columns = flattening.columns
    return Mart(
        name=name,
        grain=spec.grain,
        base=spec.base,
        columns=tuple(columns.values()),
        hops=tuple(flattening.hops),
        summaries=tuple(flattening.summaries),
        measures=spec.measures,
        asserts=tuple(asserts[each] for each in sorted(asserts)),
        reads_current=spec.reading is not None,
        materialization=materialization_of(spec),
        partition_by=partitions_of(name, spec, {n: c.type for n, c in columns.items()}, failures),
        cost_hint=spec.cost_hint,
        metadata=Metadata(
            description=spec.description, owner=spec.owner, readers=readers_of(spec.grants)
        ),
        at=spec.at(),
        places={key: spec.at(key) for key in spec.given(*_PLACED)},
    )


def _assert(spec: MartAssertSpec, flattening: Flattening) -> MartAssert:
    column = flattening.column(spec.measure, spec.at("measure"))
    for position, name in enumerate(spec.by):
        at = spec.at("by", position)
        require_comparable(name, flattening.column(name, at).type, "grouped by", at)
    result = Ref(column.name, aggregate_type(spec.agg, column.type, spec.at("agg")))
    range_violation(result, spec.min, spec.max, spec.at())  # refuses bounds that do not fit
    return MartAssert(
        name=spec.name,
        agg=spec.agg,
        value=Ref(column.name, column.type, at=spec.at("measure")),
        by=spec.by,
        minimum=comparable(spec.min, result.type, spec.at("min")) if spec.min else None,
        maximum=comparable(spec.max, result.type, spec.at("max")) if spec.max else None,
        disposition=Disposition(spec.on_fail),
        at=spec.at("name"),
    )
