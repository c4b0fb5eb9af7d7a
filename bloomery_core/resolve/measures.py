"""A measure's expression and filters, typed against the columns that its marts share."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bloomery_core import types
from bloomery_core.errors import (
    Failures,
    GrainMismatch,
    InvalidMetricShape,
    MetricFilterInvalid,
    MissingReference,
    TypeCheckError,
)
from bloomery_core.ir.dimensions import counterparts
from bloomery_core.ir.entities import Entity, Field
from bloomery_core.ir.marts import Mart, MartColumn
from bloomery_core.ir.metrics import Cumulative, Measure, MetricFilter, SemiAdditive, Span, StartOf
from bloomery_core.ir.terms import Const, Ref, Term
from bloomery_core.location import Location
from bloomery_core.resolve.lookup import find_field, require_readable
from bloomery_core.spec.metrics import FilterSpec, MetricSpec, SemiAdditiveSpec
from bloomery_core.typecheck.expressions import check_expression, names_read
from bloomery_core.typecheck.operations import aggregate_type, comparable, compare
from bloomery_core.types import LogicalType

_EVERY_ROW = "*"


@dataclass(frozen=True)
class Scope:
    """The names that a measure may read."""

    entity: Entity
    marts: Sequence[Mart]
    """Those that carry it; while there is none, those that could."""
    is_carried: bool
    canonical_entities: Mapping[str, str]

    @cached_property
    def terms(self) -> dict[str, Ref]:
        fields = self.entity.fields
        columns = (column for mart in self.marts for column in mart.columns)
        named: list[MartColumn | Field] = [*columns, *fields]
        return {
            **{each.canonical: Ref(each.name, each.type) for each in fields if each.canonical},
            **{each.name: Ref(each.name, each.type) for each in named},
        }

    def find(self, name: str, at: Location) -> Ref:
        if name not in self.terms:
            require_readable(self.entity, name, at)
            self._require_own_grain(name, at)
        elif self.is_carried and name not in self.entity.field_named:
            self._require_on_every_mart(name, at)
        return replace(find_field(self.entity.name, name, self.terms, at), at=at)

    def _require_own_grain(self, name: str, at: Location) -> None:
        grain = self.entity.name
        if (other := self.canonical_entities.get(name, grain)) != grain:
            raise GrainMismatch(
                f"'{name}' has the grain {other}, and would be counted once for each {grain}",
                at=at,
                hint=f"give it a metric of its own, with `grain: {other}`",
            )

    def _require_on_every_mart(self, name: str, at: Location) -> None:
        owner = next((mart for mart in self.marts if name in mart.column_named), None)
        for mart in self.marts:
            if owner and mart is not owner and not _share(name, owner, mart):
                raise MissingReference(
                    f"the mart {mart.name} carries this metric, and lacks the column '{name}' "
                    f"as {owner.name} has it",
                    at=at,
                    hint="flatten it alike on both marts, or list the metric on only one",
                )


def _share(name: str, mart: Mart, other: Mart) -> bool:
    return other.column_named.get(name) in counterparts(mart.column_named[name], mart, other)


def span_of(window: str) -> Span:
    count, unit = window.split()
    return Span(int(count), unit.removesuffix("s"))


def resolve_measure(
    spec: MetricSpec, scope: Scope, place: Callable[[str], Location]
) -> tuple[Measure, LogicalType]:
    """`spec` has the shape of a measure. All of its failures are raised together."""
    assert spec.agg
    failures, filters, policy = Failures(), [], None
    for each in spec.filter:
        with failures.gathering():
            filters.append(_filter(each, scope))
    if spec.semi_additive:
        with failures.gathering():
            policy = _semi_additive(spec.semi_additive, scope)
    text = spec.expr or _EVERY_ROW
    with failures.gathering():
        counts_rows = spec.agg == "count" and text.strip() == _EVERY_ROW
        value = Const(1, types.INT) if counts_rows else _value(text, scope, place("expr"))
    failures.raise_any()

    cumulative = None
    if written := spec.cumulative:
        window = span_of(written.window) if written.window else StartOf(written.grain_to_date or "")
        cumulative = Cumulative(window=window, period_agg=written.period_agg, at=written.at())
    measure = Measure(
        agg=spec.agg,
        value=value,
        text=text,
        filters=tuple(filters),
        semi_additive=policy,
        cumulative=cumulative,
        is_flow=spec.flow,
        at=place("expr"),
    )
    return measure, _result_type(measure)


def _result_type(measure: Measure) -> LogicalType:
    result = aggregate_type(measure.agg, measure.value.type, measure.at)
    if measure.cumulative and measure.cumulative.period_agg == "average":
        result = aggregate_type("avg", result, measure.cumulative.at)
    if policy := measure.semi_additive:
        result = aggregate_type("avg", result, policy.at) if policy.rule == "avg" else result
        result = aggregate_type("sum", result, policy.at) if policy.per else result
    return result


def _value(text: str, scope: Scope, at: Location) -> Term:
    failures = Failures()
    for name in names_read(text, at):
        word = re.search(rf"\b{re.escape(name)}\b", text)
        spot = at.within(word.start(), len(name)) if word else at
        with failures.gathering():
            scope.find(name if name in scope.terms else name.lower(), spot)
    failures.raise_any()
    value = check_expression(text, scope.terms, at)
    if value.type == types.UNKNOWN:
        raise TypeCheckError("there is nothing to aggregate in NULL", at=at, hint="name a field")
    return value


def _filter(spec: FilterSpec, scope: Scope) -> MetricFilter:
    try:
        subject = scope.find(spec.dimension, spec.at("dimension"))
        other = scope.find(spec.column, spec.at("column")) if spec.column else None
        if other and (spec.values or spec.op in ("in", "not_in", "is_null")):
            raise MetricFilterInvalid(
                "a filter compares with `values`, or with one `column`",
                at=spec.at("column"),
                hint="with `column`, use eq, ne, gt, gte, lt or lte, and leave out `values`",
            )
        at = spec.at("column" if other else "values")
        condition = compare(spec.op, subject, other or spec.values, at)
        of_values = types.BOOL if spec.op == "is_null" else subject.type
        values = tuple(comparable(each, of_values, at).value for each in spec.values)
    except (MissingReference, TypeCheckError, GrainMismatch) as error:
        raise MetricFilterInvalid(error.message, at=error.at, hint=error.hint) from None
    return MetricFilter(
        dimension=subject.name,
        op=spec.op,
        values=values or ((True,) if spec.op == "is_null" else ()),
        column=other.name if other else None,
        condition=condition,
        at=spec.at(),
    )


def _semi_additive(spec: SemiAdditiveSpec, scope: Scope) -> SemiAdditive:
    over = scope.find(spec.over, spec.at("over"))
    if not isinstance(over.type, types.TEMPORAL):
        raise InvalidMetricShape(
            f"snapshots are taken over time, and '{spec.over}' is {over.type}",
            at=over.at,
            hint="name a date or a timestamp",
        )
    per = [scope.find(name, spec.at("per", position)) for position, name in enumerate(spec.per)]
    for each in per:
        if each.type == types.VARIANT or each.name == over.name:
            raise InvalidMetricShape(
                f"'{each.name}' cannot say whose snapshots these are",
                at=each.at,
                hint="list the fields that identify the thing measured, such as an account",
            )
    names = tuple(dict.fromkeys(each.name for each in per))
    return SemiAdditive(over=over.name, rule=spec.rule, per=names, at=spec.at())
