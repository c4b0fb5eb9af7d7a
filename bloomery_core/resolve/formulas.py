"""Ratios and derived metrics, over metrics that are already resolved."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from bloomery_core.base.errors import InvalidMetricShape, MissingReference, suggest
from bloomery_core.ir.calendar import GRAINS, unit_of
from bloomery_core.ir.dimensions import bucketed, days_of, role_of
from bloomery_core.ir.marts import Bucket, Mart, MartColumn
from bloomery_core.ir.metric_kinds import (
    Balance,
    Derived,
    Measure,
    Mention,
    MetricInput,
    Ratio,
    Reach,
    StartOf,
)
from bloomery_core.ir.metrics import Metric, measures_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.shared_dimensions import default_period, equivalents, members, names_on
from bloomery_core.ir.terms import Ref
from bloomery_core.resolve.measures import span_of
from bloomery_core.spec.metrics import DerivedSpec, InputSpec, OffsetSpec, RatioSpec
from bloomery_core.typecheck.expressions import check_expression, names_read
from bloomery_core.typecheck.operations import call


@dataclass(frozen=True)
class Formulas:
    ir: ProjectIR
    resolved: Mapping[str, Metric]

    def ratio(self, spec: RatioSpec, is_mixed: bool) -> Ratio:
        numerator = MetricInput(alias="numerator", metric=spec.numerator, at=spec.at("numerator"))
        inputs = self._related([numerator, _input("denominator", spec.denominator)], is_mixed)
        return Ratio(
            value=call("divide", *self._terms(inputs).values(), at=spec.at()),
            text=f"{spec.numerator} / {spec.denominator.metric}",
            inputs=inputs,
            has_mixed_inputs=is_mixed,
            includes_zero_denominator=spec.includes_zero_denominator,
            at=spec.at(),
        )

    def derived(self, name: str, spec: DerivedSpec, is_mixed: bool) -> Derived:
        inputs = self._related([_input(*each) for each in sorted(spec.inputs.items())], is_mixed)
        at, terms = spec.at("expr"), self._terms(inputs)
        value = check_expression(spec.expr, terms, at)
        read = names_read(spec.expr, at, terms)
        for each in inputs:
            if each.alias not in read:
                raise InvalidMetricShape(
                    f"the `expr` of '{name}' never reads its input '{each.alias}'",
                    at=each.at,
                    hint="use the input, or remove it",
                )
        return Derived(value=value, text=spec.expr, inputs=inputs, has_mixed_inputs=is_mixed, at=at)

    def _terms(self, inputs: tuple[MetricInput, ...]) -> dict[str, Ref]:
        return {each.alias: Ref(each.alias, self.resolved[each.metric].type) for each in inputs}

    def _related(self, inputs: list[MetricInput], is_mixed: bool) -> tuple[MetricInput, ...]:
        """Each input, with what it owes to the others."""
        return tuple(
            replace(
                each,
                ignored_columns=self._ignored_columns(each, inputs) if each.ignore else (),
                zero_beside=tuple(self._zero_beside(each, inputs)) if is_mixed else (),
            )
            for each in inputs
        )

    def _zero_beside(self, own: MetricInput, inputs: list[MetricInput]) -> Iterator[str]:
        metric = self.resolved[own.metric]
        if not isinstance(metric.definition, Measure):
            return
        for other in (each for each in inputs if each is not own):
            theirs = self.resolved[other.metric]
            # Only another balance of the same rows shows that the period has a snapshot.
            shows_a_snapshot = (
                isinstance(theirs.definition, Balance)
                and (theirs.grain, other.offset) == (metric.grain, own.offset)
                and metric.definition.is_sum_or_count
            )
            if metric.definition.is_zero_without_rows or shows_a_snapshot:
                yield other.alias

    def _ignored_columns(
        self, own: MetricInput, inputs: list[MetricInput]
    ) -> tuple[tuple[str, str], ...]:
        """A name means what it does to the other inputs, if they have it.

        So `month` is the month of activity, and not that in which a cohort joined.
        """
        marts = self._marts(inputs)
        others = {mart.name for mart in self._marts(each for each in inputs if each is not own)}
        if not marts:
            return ()  # no request for it is answered
        found = set()
        for ignored in own.ignore:
            named = [(mart, each) for mart in marts for each in self._named(mart, ignored.name)]
            named = [each for each in named if each[0].name in others] or named
            if not named:
                raise MissingReference(
                    f"no mart of this metric's inputs has a dimension '{ignored.name}'",
                    at=ignored.at,
                    hint=suggest(
                        ignored.name, sorted({n for m in marts for n in names_on(self.ir, m)})
                    ),
                )
            owners = {mart.name for mart, _ in named}
            named += [
                (other, theirs)
                for mart, column in named
                for other in marts
                if other.name not in owners
                for theirs in equivalents(self.ir, column, mart, other)
            ]
            found |= {(m.name, each.name) for m, column in named for each in _with_finer(m, column)}
        return tuple(sorted(found))

    def _marts(self, inputs: Iterable[MetricInput]) -> list[Mart]:
        """None, if some measure is on no mart."""
        behind = (measures_behind(self.resolved[each.metric], self.resolved) for each in inputs)
        listings = [self.resolved[name].marts for measures in behind for name in measures]
        names = {mart.name for each in listings for mart in each} if all(listings) else ()
        return [mart_of(self.ir, name) for name in names]

    def _named(self, mart: Mart, name: str) -> list[MartColumn]:
        """A role's own name stands for all of its periods."""
        columns = (mart.column_named.get(name), default_period(mart, name))
        of_role = (each for each in mart.columns if role_of(each) == name)
        if name.endswith("_date") and name not in mart.column_named:
            return self._named(mart, name.removesuffix("date") + "day")
        return [*filter(None, columns), *members(self.ir, mart, name), *of_role]


def _with_finer(mart: Mart, column: MartColumn) -> list[MartColumn]:
    """A total over all months cannot be split by day, nor by the date that a role is made from."""
    if not isinstance(period := column.origin, Bucket):
        return [column, *days_of(mart, column)]
    return [
        bucketed(mart, column),
        *(
            each
            for each in mart.columns
            if isinstance(each.origin, Bucket)
            and each.origin.role == period.role
            and GRAINS.index(unit_of(each.origin.grain)) <= GRAINS.index(unit_of(period.grain))
        ),
    ]


def _input(alias: str, spec: InputSpec) -> MetricInput:
    ignore = (Mention(name, at=spec.at("ignore", n)) for n, name in enumerate(spec.ignore))
    return MetricInput(
        alias=alias,
        metric=spec.metric,
        offset=_reach(spec.offset),
        ignore=tuple(ignore),
        at=spec.at("metric") if alias == "denominator" else spec.at(),
    )


def _reach(offset: OffsetSpec | None) -> Reach | None:
    if offset is None:
        return None
    return span_of(offset.window) if offset.window else StartOf(offset.to_grain or "")
