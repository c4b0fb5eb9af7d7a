"""A `summarize` step: the way from a child up to the base, and the aggregates of its rows."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.base.errors import Failures, FanoutRisk
from bloomery_core.base.location import Location
from bloomery_core.ir.entities import Entity, Relationship
from bloomery_core.ir.marts import Aggregate, Ascent, MartColumn, Summary
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Const, Ref, Term, names_in, with_run_date
from bloomery_core.resolve.lookup import find, require_all_readable, require_built
from bloomery_core.resolve.rules import check_condition
from bloomery_core.spec.marts import SummarizeStep, SummaryColumnSpec
from bloomery_core.typecheck.conversions import constant
from bloomery_core.typecheck.expressions import check_expression
from bloomery_core.typecheck.operations import comparable
from bloomery_core.typecheck.summaries import summarized

_DIRECTION = re.compile(r"\s+(asc|desc)\s*$", re.IGNORECASE)
_Check = Callable[[str, Mapping[str, Term], Location], Term]


def resolve_summary(
    step: SummarizeStep, base: Entity, number: int, ir: ProjectIR
) -> tuple[Summary, list[MartColumn]]:
    path: list[Ascent] = []
    for position, name in reversed(list(enumerate(step.path))):
        at = step.at("summarize", position)
        link = find("relationship", name, ir.relationship_named, at)
        path.insert(0, _ascent(link, path[0].child if path else base.name, at))
        require_built(ir.entity_named[path[0].child], at)
    child, at = ir.entity_named[path[0].child], step.at("summarize")
    parents = {each.relationship.name: each for each in parents_of(child.name, ir, at)}
    scope = with_run_date({field.name: Ref(field.name, field.type) for field in child.fields})
    for link_name, parent in parents.items():
        for field in ir.entity_named[parent.parent].fields:
            name = f"{link_name}.{field.name}"
            scope[name] = Ref(name, field.type)

    failures, columns, read = Failures(), [], set()
    for name, spec in step.columns.items():
        with failures.gathering():
            of_type, origin = _aggregate(spec, number, child, scope)
            columns.append(MartColumn(name=name, type=of_type, origin=origin, at=spec.at()))
            read |= {each.rpartition(".")[0] for term in origin.terms for each in names_in(term)}
    failures.raise_any()
    used = tuple(each for name, each in parents.items() if name in read)
    for each in used:
        require_built(ir.entity_named[each.parent], at)
    return Summary(path=tuple(path), parents=used, at=at), columns


def _aggregate(
    spec: SummaryColumnSpec, number: int, child: Entity, scope: dict[str, Term]
) -> tuple[types.LogicalType, Aggregate]:
    def checked(text: str, at: Location, check: _Check = check_expression) -> Term:
        require_all_readable(child, text, at)
        # Without a dot it reads no parent, and a hint need not list their fields.
        return check(text, {n: t for n, t in scope.items() if "." in text or "." not in n}, at)

    value = checked("1" if (spec.agg, spec.expr) == ("count", "*") else spec.expr, spec.at("expr"))
    where = None if spec.where is None else checked(spec.where, spec.at("where"), check_condition)
    order = []
    written = [spec.order_by] if isinstance(spec.order_by, str) else spec.order_by or ()
    for position, text in enumerate(written):
        direction = _DIRECTION.search(text)
        term = checked(_DIRECTION.sub("", text), spec.at("order_by", position))
        order.append((term, bool(direction and direction[1].lower() == "desc")))
    origin = Aggregate(number, spec.agg, value, where, spec.per_row, tuple(order), _parameter(spec))
    of_type = summarized(origin, child, spec.at("agg")).type
    if spec.default:
        origin = replace(origin, default=constant(spec.default, of_type, spec.at("default")))
    return of_type, origin


def _parameter(spec: SummaryColumnSpec) -> Const | None:
    if spec.agg == "string_agg":
        return Const("," if spec.separator is None else spec.separator, types.STRING)
    return comparable(spec.p, types.INT, spec.at("p")) if spec.p else None


def parents_of(child: str, ir: ProjectIR, at: Location) -> Iterator[Ascent]:
    """Each relationship that leads from `child` to at most one row."""
    for link in ir.relationships:
        if link.from_entity == child and link.cardinality != "one_to_many":
            parent, on = link.to_entity, link.via
        elif link.to_entity == child and link.cardinality != "many_to_one":
            parent, on = link.from_entity, link.via_reversed
        else:
            continue
        yield Ascent(relationship=link, child=child, parent=parent, on=on, at=at)


def _ascent(link: Relationship, parent: str, at: Location) -> Ascent:
    if link.to_entity == parent and link.cardinality != "one_to_many":
        return Ascent(relationship=link, child=link.from_entity, parent=parent, on=link.via, at=at)
    if link.from_entity == parent and link.cardinality != "many_to_one":
        on = link.via_reversed
        return Ascent(relationship=link, child=link.to_entity, parent=parent, on=on, at=at)
    if parent in (link.from_entity, link.to_entity):
        raise FanoutRisk(
            f"'{link.name}' leads from '{parent}' to a parent, "
            f"whose values would be counted once for each {parent}",
            at=at,
            hint="flatten a parent with `via`; a list of relationships starts at the child",
        )
    raise FanoutRisk(
        f"'{link.name}' joins '{link.from_entity}' and '{link.to_entity}', "
        f"so it does not lead up to '{parent}'",
        at=at,
        hint="list the relationships from the child up to the base",
    )
