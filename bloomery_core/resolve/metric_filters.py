"""A metric's own filter, typed against the columns that its marts share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from bloomery_core.base import types
from bloomery_core.base.errors import (
    GrainMismatch,
    MetricFilterInvalid,
    MissingReference,
    TypeCheckError,
)
from bloomery_core.base.location import Location
from bloomery_core.base.values import Scalar, Value
from bloomery_core.ir.dimensions import days_of, zone_of
from bloomery_core.ir.marts import Bucket, Mart, MartColumn
from bloomery_core.ir.metric_kinds import MetricFilter
from bloomery_core.ir.terms import Ref, Term
from bloomery_core.resolve.conditions import (
    NEGATIVE_OPS,
    compare_days,
    day_of,
    is_date,
    or_null,
    require_period_start,
)
from bloomery_core.spec.metrics import FilterSpec
from bloomery_core.typecheck.operations import comparable, compare


@dataclass(frozen=True)
class FilterResolver:
    find: Callable[[str, Location], Ref]
    marts: Sequence[Mart]
    """Those that carry the metric."""

    def resolve(self, spec: FilterSpec) -> MetricFilter:
        try:
            subject = self.find(spec.dimension, spec.at("dimension"))
            if spec.column:
                return self._with_column(spec, subject, self.find(spec.column, spec.at("column")))
            return self._with_values(spec, subject)
        except (MissingReference, TypeCheckError, GrainMismatch) as error:
            raise MetricFilterInvalid(error.message, at=error.at, hint=error.hint) from None

    def _with_values(self, spec: FilterSpec, subject: Ref) -> MetricFilter:
        at, written = spec.at("values"), spec.values
        if subject.type == types.DATE and spec.op != "is_null":
            written = tuple(self._as_day(each, subject, at) for each in written)
        has_days = subject.type == types.TIMESTAMP and any(is_date(each.text) for each in written)
        zone = self._zone(subject, at) if has_days else None
        condition = compare_days(spec.op, subject, written, zone or "UTC", at)

        def value(each: Scalar) -> Value:
            of_type = types.DATE if has_days and is_date(each.text) else subject.type
            return comparable(each, types.BOOL if spec.op == "is_null" else of_type, at).value

        return MetricFilter(
            dimension=subject.name,
            op=spec.op,
            values=tuple(map(value, written)) or (True,),
            condition=or_null(condition, subject, at=at) if spec.op in NEGATIVE_OPS else condition,
            at=spec.at(),
        )

    def _as_day(self, written: Scalar, subject: Ref, at: Location) -> Scalar:
        """An instant compared with a date stands for the day that holds it."""
        day = comparable(written, types.DATE, at).value
        if isinstance(day, datetime):
            zone = ZoneInfo(self._zone(subject, at) or "UTC")
            inside = min(max(day, datetime(1, 1, 2)), datetime(9999, 12, 31))
            day = inside.replace(tzinfo=UTC).astimezone(zone).date()
        assert isinstance(day, date)
        for _, column in self._columns(subject):
            require_period_start(column, day, at)
        return Scalar(day.isoformat())

    def _with_column(self, spec: FilterSpec, subject: Ref, other: Ref) -> MetricFilter:
        at = spec.at("column")
        if spec.values or spec.op in ("in", "not_in", "is_null"):
            raise MetricFilterInvalid(
                "a filter compares with `values`, or with one `column`",
                at=at,
                hint="with `column`, use eq, ne, gt, gte, lt or lte, and leave out `values`",
            )
        left, right = self._beside(subject, other, at), self._beside(other, subject, at)
        condition = compare(spec.op, left, right, at)
        return MetricFilter(
            dimension=subject.name,
            op=spec.op,
            column=other.name,
            condition=or_null(condition, subject, other, at=at) if spec.op == "ne" else condition,
            at=spec.at(),
        )

    def _beside(self, column: Ref, other: Ref, at: Location) -> Term:
        """A timestamp is compared with a date by its day."""
        if (column.type, other.type) != (types.TIMESTAMP, types.DATE):
            return column
        return day_of(column, self._zone(other, at) or self._zone(column, at) or "UTC", at)

    def _zone(self, subject: Ref, at: Location) -> str | None:
        """That of the role which `subject` is a bucket of, or stands behind."""
        buckets = [
            (mart, each)
            for mart, column in self._columns(subject)
            for each in ([column] if isinstance(column.origin, Bucket) else days_of(mart, column))
        ]
        zones = {zone: each.name for mart, each in buckets if (zone := zone_of(mart, each))}
        if len(zones) > 1:
            raise MetricFilterInvalid(
                f"a day of '{subject.name}' could be one in {' or in '.join(zones)}",
                at=at,
                hint="filter on the day of one role, or compare with an instant: "
                f"the roles have {', '.join(dict.fromkeys(zones.values()))}",
            )
        return next(iter(zones), None)

    def _columns(self, subject: Ref) -> list[tuple[Mart, MartColumn]]:
        found = ((mart, mart.column_named.get(subject.name)) for mart in self.marts)
        return [(mart, column) for mart, column in found if column]
