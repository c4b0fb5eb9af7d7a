"""Marts and their asserts."""

from functools import partial

from bloomery_core.base import types
from bloomery_core.base.errors import (
    CircularDerivation,
    Failures,
    GuardrailError,
    MissingReference,
    suggest,
)
from bloomery_core.base.reuse import Same, forget_all_but, reused
from bloomery_core.ir.dimensions import role_of
from bloomery_core.ir.marts import HAS_QUALITY_FLAGS, Mart, MartAssert, MartColumn, QualityFlagged
from bloomery_core.ir.node import Disposition, Metadata
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Ref
from bloomery_core.resolve.computed import Computation
from bloomery_core.resolve.flatten import Flattening
from bloomery_core.resolve.lookup import faulty_entities, require_built, require_comparable
from bloomery_core.resolve.storage import (
    clustering_of,
    materialization_of,
    partitions_of,
    readers_of,
)
from bloomery_core.spec import Project
from bloomery_core.spec.marts import DateStep, MartAssertSpec, MartSpec, SummarizeStep, ViaStep
from bloomery_core.typecheck.operations import aggregate_type, comparable
from bloomery_core.typecheck.rules import range_violation

_PLACED = ("grain", "base", "reading", "measures", "materialization", "partition_by", "grants")
"""The keys that guardrails point at."""
_NAME_THE_KEY = "add `-- bloomery: key = a, b` to its SQL, or TableField(key=True) to its schema"
MAX_STACK = 50


def resolve_marts(project: Project, ir: ProjectIR, failures: Failures) -> tuple[Mart, ...]:
    """Those whose columns all resolve."""
    broken = project.relationships.keys() - ir.relationship_named
    faulty, marts = faulty_entities(project, ir), dict[str, Mart]()
    # Where an entity and a mart have one name, a base is the entity.
    stackable = project.marts.keys() - ir.entity_named.keys() - faulty
    heights = {}
    for name in project.marts:
        with failures.gathering():
            heights[name] = _height(name, project, stackable)
    for name in sorted(heights, key=heights.__getitem__):
        spec = project.marts[name]
        below = marts.get(spec.base) if heights[name] else None
        has_base = below if heights[name] else spec.base not in faulty
        with failures.gathering():
            if has_base and broken.isdisjoint(spec.relationships):
                resolve = partial(_resolved, name, spec, below, stackable, ir, failures)
                marts[name] = reused(
                    "marts", name, partial(_inputs, spec, below, ir), resolve, failures
                )
    forget_all_but("marts", project.marts)
    return tuple(marts[name] for name in project.marts if name in marts)


def _resolved(
    name: str,
    spec: MartSpec,
    below: Mart | None,
    marts: set[str],
    ir: ProjectIR,
    failures: Failures,
) -> Mart:
    return _mart(name, spec, _flattened(spec, below, marts - {name}, ir), failures)


def _inputs(spec: MartSpec, below: Mart | None, ir: ProjectIR) -> object:
    """All that a mart which resolves can have read."""
    links = [*filter(None, map(ir.relationship_named.get, spec.relationships))]
    if any(isinstance(step, SummarizeStep) for step in spec.flatten):
        children = {end for each in links for end in (each.from_entity, each.to_entity)}
        links = [each for each in ir.relationships if children & {each.from_entity, each.to_entity}]
    names = [below.base if below else spec.base]
    names += (end for each in links for end in (each.from_entity, each.to_entity))
    read = (below, *links, *map(ir.entity_named.get, names))
    return spec.identity, ir.calendar, ir.calendar.at, [*map(Same, read)]


def _height(name: str, project: Project, stackable: set[str]) -> int:
    """How many marts lie under this one."""
    stack, at = [name], project.marts[name].at("base")
    while (below := project.marts[stack[-1]].base) in stackable and below != stack[-1]:
        if below in stack:
            raise CircularDerivation(
                f"the mart '{below}' would have to be built before itself: "
                + " -> ".join([*stack, below]),
                at=at,
                hint="base one of them on an entity",
            )
        if len(stack) == MAX_STACK:
            message = f"at most {MAX_STACK} marts can be stacked on one another"
            raise GuardrailError(message, at=at, hint="join some of them into one")
        stack.append(below)
    return len(stack) - 1


def _flattened(spec: MartSpec, below: Mart | None, marts: set[str], ir: ProjectIR) -> Flattening:
    at, name = spec.at("base"), below.base if below else spec.base
    if name not in ir.entity_named:
        hint = suggest(name, [*ir.entity_named, *sorted(marts)])
        raise MissingReference(f"there is no entity '{name}'", at=at, hint=hint)
    base = require_built(ir.entity_named[name], at)
    if not base.key:
        message = f"a mart has one row for each key of its base, and '{base.name}' has no key"
        raise GuardrailError(message, at=at, hint=_NAME_THE_KEY)
    flattening, failures = Flattening(ir, base, below, spec), Failures()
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
    if base.declares_rules and not below:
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
    computation, below, base = Computation(flattening, spec), flattening.below, flattening.base
    asserts: dict[str, MartAssert] = {}
    for each in spec.assert_:
        with failures.gathering():
            if each.name in asserts:
                message = f"the mart '{name}' has two asserts named '{each.name}'"
                raise GuardrailError(message, at=each.at("name"), hint="rename one")
            asserts[each.name] = _assert(each, flattening)
    columns = flattening.columns
    column_types = {name: column.type for name, column in columns.items()}
    return Mart(
        name=name,
        grain=spec.grain if spec.grain and spec.grain != spec.base else base.name,
        base=base.name,
        hidden=computation.hidden,
        key=base.key,
        stacked_on=below.name if below else None,
        below=below,
        where=computation.where,
        default_role=_default_role(spec, flattening),
        own_table=None if spec.table == f"mart_{name}" else spec.table,
        columns=tuple(columns.values()),
        hops=tuple(flattening.hops),
        summaries=tuple(flattening.summaries),
        measures=spec.measures,
        asserts=tuple(asserts[each] for each in sorted(asserts)),
        reads_current=spec.reading is not None,
        materialization=materialization_of(spec),
        partition_by=partitions_of(name, spec, column_types, failures),
        cluster_by=clustering_of(name, spec, column_types, failures),
        cost_hint=spec.cost_hint,
        metadata=Metadata(
            description=spec.description,
            owner=spec.owner,
            tags=spec.tags,
            readers=readers_of(spec.grants),
        ),
        at=spec.at(),
        places={key: spec.at(key) for key in spec.given(*_PLACED)},
    )


def _default_role(spec: MartSpec, flattening: Flattening) -> str | None:
    roles = {role for role in map(role_of, flattening.columns.values()) if role}
    marked = [step.role for step in spec.flatten if isinstance(step, DateStep) and step.default]
    inherited = [flattening.below.default_role] if flattening.below else []
    only = [*roles] if len(roles) == 1 else []
    return next((role for role in (*marked, *inherited, *only) if role in roles), None)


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
