"""A measure's expression and filters, typed against the columns that its marts share."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from bloomery_core.base import types
from bloomery_core.base.errors import (
    Failures,
    GrainMismatch,
    InvalidMetricShape,
    MissingReference,
    TypeCheckError,
)
from bloomery_core.base.location import Location
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.dimensions import counterparts
from bloomery_core.ir.entities import Entity, Field
from bloomery_core.ir.marts import Flattened, Mart, MartColumn
from bloomery_core.ir.metric_kinds import (
    AllTime,
    Balance,
    MeasureKind,
    Reach,
    Running,
    Span,
    StartOf,
    Total,
)
from bloomery_core.ir.terms import Const, Ref, Term
from bloomery_core.resolve.lookup import find_field, require_readable
from bloomery_core.resolve.metric_filters import FilterResolver
from bloomery_core.spec.metrics import CumulativeSpec, MetricSpec, SemiAdditiveSpec
from bloomery_core.typecheck.expressions import check_expression, names_read
from bloomery_core.typecheck.operations import aggregate_type

_EVERY_ROW = "*"


@dataclass(frozen=True)
class Scope:
    """The names that a measure may read."""

    entity: Entity
    marts: Sequence[Mart]
    """Those that carry it; while there is none, those that could."""
    is_carried: bool
    canonical_entities: Mapping[str, str]
    shared: Mapping[str, MartColumn]
    """The shared dimensions that are one column, of one name, on all of those marts."""

    @cached_property
    def terms(self) -> dict[str, Ref]:
        fields = self.entity.fields
        columns = (column for mart in self.marts for column in mart.columns)
        named: list[MartColumn | Field] = [*columns, *fields]
        return {
            **{name: each.ref for name, each in self.shared.items()},
            **{each.canonical: Ref(each.name, each.type) for each in fields if each.canonical},
            **{each.name: Ref(each.name, each.type) for each in named},
        }

    def find(self, name: str, at: Location) -> Ref:
        if name not in self.terms:
            require_readable(self.entity, name, at)
            self._require_own_grain(name, at)
        elif self.is_carried and self.terms[name].name in self.entity.field_named:
            self._require_kept(self.terms[name].name, at)
        elif self.is_carried:
            self._require_on_every_mart(name, at)
        return replace(find_field(self.entity.name, name, self.terms, at), at=at)

    def _require_kept(self, name: str, at: Location) -> None:
        for mart in self.marts:
            column = mart.column_named.get(name)
            is_own = column and column.origin == Flattened("", mart.base, name)
            if mart.base == self.entity.name and not is_own:
                raise MissingReference(
                    f"the mart {mart.name} carries this metric, and leaves out the field '{name}'",
                    at=at,
                    hint=f"add {name} to the mart's `fields`",
                )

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
    count, *unit = window.split()
    return Span(int(count), "_".join(unit).removesuffix("s"))


def resolve_measure(
    spec: MetricSpec, scope: Scope, place: Callable[[str], Location]
) -> tuple[MeasureKind, LogicalType]:
    """`spec` has the shape of a measure. All of its failures are raised together."""
    assert spec.agg
    failures, filters = Failures(), []
    resolver = FilterResolver(scope.find, scope.marts if scope.is_carried else ())
    for each in spec.filter:
        with failures.gathering():
            filters.append(resolver.resolve(each))
    with failures.gathering():
        of_kind = _kind(spec, scope)
    text = spec.expr or _EVERY_ROW
    with failures.gathering():
        counts_rows = spec.agg == "count" and text.strip() == _EVERY_ROW
        value = Const(1, types.INT) if counts_rows else _value(text, scope, place("expr"))
    failures.raise_any()
    measure = of_kind(
        agg=spec.agg,
        p=spec.p,
        value=value,
        text=text,
        filters=tuple(filters),
        is_flow=spec.flow,
        per_row=spec.per_row,
        at=place("expr"),
    )
    return measure, _result_type(measure)


def _kind(spec: MetricSpec, scope: Scope) -> Callable[..., MeasureKind]:
    """What makes the measure, given the keys that all kinds have."""
    if spec.semi_additive:
        return _balance(spec.semi_additive, scope)
    if running := spec.cumulative:
        return partial(Running, window=_window(running), period_agg=running.period_agg)
    return Total


def _window(spec: CumulativeSpec) -> Reach | AllTime:
    if spec.window == "all":
        return AllTime()
    return span_of(spec.window) if spec.window else StartOf(spec.grain_to_date or "")


def _result_type(measure: MeasureKind) -> LogicalType:
    result = aggregate_type(measure.agg, measure.value.type, measure.at)
    match measure:
        case Running(period_agg="average") | Balance(rule="avg"):
            result = aggregate_type("avg", result, measure.at)
    is_summed = isinstance(measure, Balance) and measure.per
    return aggregate_type("sum", result, measure.at) if is_summed else result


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


def _balance(spec: SemiAdditiveSpec, scope: Scope) -> Callable[..., Balance]:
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
    return partial(Balance, over=over.name, rule=spec.rule, per=names, over_at=spec.at())
