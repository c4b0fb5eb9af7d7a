"""From a scan's rows to one row per group, for each kind of measure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from bloomery_core.ir.dimensions import bucket_of, bucketed
from bloomery_core.ir.metrics import REAGGREGATED_BY, Cumulative, SemiAdditive
from bloomery_core.location import NOWHERE
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.rollups import counted_value, own_filter
from bloomery_core.lower.terms import aggregate, inline
from bloomery_core.planner import embedded
from bloomery_core.planner.draft import Draft, Hole
from bloomery_core.planner.scans import Operand, Scan
from bloomery_core.planner.timeline import days_behind_periods, has_begun, window_start
from bloomery_core.typecheck.operations import aggregate_type
from bloomery_core.types import LogicalType


@dataclass(frozen=True)
class _Pending:
    """A column that is still to be aggregated."""

    column: str
    agg: str
    type: LogicalType

    def applied(self) -> exp.Expr:
        return aggregate(self.agg, sql.column(self.column), self.type)

    def then(self, agg: str) -> "_Pending":
        return replace(self, agg=agg, type=aggregate_type(self.agg, self.type, NOWHERE))


class Aggregation:
    """Adds the CTEs of one scan to a draft."""

    def __init__(self, draft: Draft, scan: Scan, relation: Own) -> None:
        self.draft, self.scan, self.relation = draft, scan, relation
        self.stem = scan.source if scan.measure.is_plain else scan.operands[0].column
        self.pending = [*map(self._pending, scan.operands)]
        self.groups = list(scan.groups)
        self.begun: exp.Expr | None = None
        """Set by `totals` if the scan reaches into the future, and no filter says how far."""

    def totals(self) -> str:
        """The name of a CTE with the groups and a column for each operand."""
        measure = self.scan.measure
        if measure.cumulative:
            return self._accumulated(measure.cumulative)
        if measure.semi_additive:
            return self._at_snapshots(measure.semi_additive)
        rows = self._rows_by_period({})
        if planned := embedded.aggregated(self.scan, rows):
            return self._step("totals", planned)
        return self._grouped("totals", rows, self.groups, self.pending)

    def _pending(self, operand: Operand) -> _Pending:
        measure = operand.measure
        if self.scan.rollup:
            return _Pending(operand.column, REAGGREGATED_BY[measure.agg], operand.metric.type)
        return _Pending(operand.column, measure.agg, measure.value.type)

    def _rows(self, extra: Mapping[str, str]) -> str:
        """The only place that reads a table, so no scan can miss a filter or the policy."""
        scan = self.scan
        picking = (n for n in scan.clauses if n not in scan.period_clauses)
        conditions = [self.draft.hole(Hole(n, scan.clauses[n], scan.read)) for n in picking]
        columns = {
            name: each.name for name, each in scan.groups.items() if name not in scan.periods
        }
        values = {name: scan.read(column) for name, column in {**columns, **extra}.items()}
        if scan.rollup:
            values |= {each.column: sql.column(each.metric.name) for each in scan.operands}
        elif all(each.measure.filters == scan.measure.filters for each in scan.operands):
            values |= {each.column: inline(each.measure.value) for each in scan.operands}
            conditions += [own_filter(scan.measure)] if scan.measure.filters else []
        else:
            values |= {each.column: counted_value(each.measure) for each in scan.operands}
        where = sql.all_of(conditions) if conditions else None
        return self._step("rows", sql.select(values, self.relation, where=where))

    def _dated_rows(self, extra: Mapping[str, str]) -> tuple[str, str]:
        """The rows with their day along the role, and the name of that column."""
        day = self.draft.columns.new(f"{self.scan.role}_on")
        dated = bucket_of(self.scan.mart, self.scan.role or "", "day")
        rows = self._rows({**extra, day: dated.name})
        if self.scan.periods and not self.scan.has_end:
            self.begun = has_begun(self.scan, rows, day)
        return rows, day

    def _rows_by_period(self, extra: Mapping[str, str]) -> str:
        """The rows, each under the period that it is shown in."""
        if not self.scan.offsets:
            return self._rows(extra)
        rows, day = self._dated_rows(extra)
        days = days_behind_periods(self.draft, self.scan, rows, day)
        join = sql.join(sql.table(days), sql.same([day], rows, days), side=None)
        periods = sql.columns(self.scan.periods, days)
        return self._step("offset", sql.select(periods, rows, star=rows, joins=[join]))

    def _at_snapshots(self, policy: SemiAdditive) -> str:
        """A period's dates are those of all its rows, so the groups add up to the whole."""
        mart, (value,) = self.scan.mart, self.pending
        date, edge = map(self.draft.columns.new, ("snapshot", "edge_snapshot"))
        per = {self.draft.columns.new(f"per_{name}"): name for name in policy.per}
        rows = self._rows_by_period({**per, date: policy.over})
        totals = self._grouped("snapshots", rows, [*self.groups, *per, date], [value])

        over = bucketed(mart, mart.column_named[policy.over])
        periods = [name for name, each in self.scan.groups.items() if bucketed(mart, each) == over]
        extreme = (sql.lowest if policy.rule == "first" else sql.highest)(sql.column(date))
        window = sql.over(extreme, sql.columns([*periods, *per]).values())
        edged = self._step("edges", sql.select({edge: window}, totals, star=True))

        picks_one = policy.rule in ("first", "last")
        wanted = (
            sql.eq(sql.column(date), sql.column(edge)) if picks_one else sql.all_present([date])
        )
        # Rows without a date count only where no row has one, as in the NULL period.
        counts = sql.any_of([wanted, sql.is_null(sql.column(edge))])
        ruled = value.then("max" if picks_one else policy.rule)
        if not per:
            return self._grouped("totals", edged, self.groups, [ruled], counts)
        parts = self._grouped("parts", edged, [*self.groups, *per], [ruled], counts)
        return self._grouped("totals", parts, self.groups, [ruled.then("sum")])

    def _accumulated(self, cumulative: Cumulative) -> str:
        (value,), periods = self.pending, list(self.scan.periods)
        rows, day = self._dated_rows({})
        if value.agg in REAGGREGATED_BY:
            others = [name for name in self.groups if name not in periods]
            rows = self._grouped("daily", rows, [*others, day], [value])
            value = value.then(REAGGREGATED_BY[value.agg])
        days = days_behind_periods(self.draft, self.scan, rows, day)

        end = self.draft.columns.new("window_end")
        if cumulative.period_agg == "average":
            ends = sql.select(sql.columns(periods) | {end: sql.column(day)}, days)
        else:
            pick = sql.lowest if cumulative.period_agg == "first" else sql.highest
            chosen = sql.columns(periods) | {end: pick(sql.column(day))}
            ends = sql.select(chosen, days, group_by=sql.columns(periods).values())
        start = window_start(sql.column(end), cumulative.window)
        is_inside = exp.Between(this=sql.column(day), low=start, high=sql.column(end))
        join = sql.join(sql.table(self._step("ends", ends)), is_inside, side=None)
        if cumulative.period_agg != "average":
            return self._grouped("totals", rows, self.groups, [value], joins=[join])
        windows = self._grouped("windows", rows, [*self.groups, end], [value], joins=[join])
        return self._grouped("totals", windows, self.groups, [value.then("avg")])

    def _grouped(
        self,
        word: str,
        source: str,
        keys: list[str],
        pending: Iterable[_Pending],
        where: exp.Expr | None = None,
        joins: Iterable[exp.Join] = (),
    ) -> str:
        values = sql.columns(keys) | {each.column: each.applied() for each in pending}
        group_by = sql.columns(keys).values()
        return self._step(
            word, sql.select(values, source, joins=joins, where=where, group_by=group_by)
        )

    def _step(self, word: str, query: exp.Query) -> str:
        return self.draft.add(f"{self.stem}_{word}", query)
