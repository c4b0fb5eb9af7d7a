"""What every kind of metric does with a scan: read its rows, and group them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial

from sqlglot import exp

from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.dimensions import bucket_of
from bloomery_core.ir.metric_kinds import REAGGREGATED_BY, Total
from bloomery_core.lower import narrow_sums, sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.rollups import own_filter
from bloomery_core.lower.terms import aggregate, inline
from bloomery_core.metrics.planner.draft import Draft, Hole, by_group
from bloomery_core.metrics.planner.percentiles import Estimate, Percentile, estimated
from bloomery_core.metrics.planner.scans import Operand, Scan
from bloomery_core.metrics.planner.timeline import days_behind_periods
from bloomery_core.typecheck.operations import aggregate_type


@dataclass(frozen=True)
class Pending:
    """A column that is still to be aggregated."""

    column: str
    agg: str
    type: LogicalType
    p: Decimal | None = None
    source: str | None = None
    """The column to read, if another has the same values. A sum and an average then share work."""

    def applied(self) -> exp.Expr:
        return aggregate(self.agg, sql.column(self.source or self.column), self.type)

    def over(self, partition: Iterable[exp.Expr], order: Iterable[str] = ()) -> exp.Expr:
        """A sum, a minimum or a maximum as a window function."""
        function = exp.Sum(this=sql.column(self.column)) if self.agg == "sum" else self.applied()
        window = sql.over(function, partition, map(sql.column, order))
        return sql.cast(window, self.then(self.agg).type) if self.agg == "sum" else window

    def then(self, agg: str) -> "Pending":
        return Pending(self.column, agg, aggregate_type(self.agg, self.type, NOWHERE))


class Aggregation:
    """Adds the CTEs of one scan to a draft."""

    def __init__(self, draft: Draft, scan: Scan, context: Context) -> None:
        self.draft, self.scan, self.context = draft, scan, context
        sums_values = not (scan.target or scan.is_target or scan.rollup)
        can_narrow = sums_values and draft.dialect.has_slow_wide_decimals
        sums = (each for each in scan.operands if can_narrow and each.measure.agg == "sum")
        self._narrowing = narrow_sums.Narrowing({each.column: each.measure.value for each in sums})
        adds_up = all(each.measure.agg in ("sum", "count") for each in scan.operands)
        self._splits_rows = adds_up and not scan.offsets
        """Whether large rows are left to the second scan whole, which spares the first a CASE."""
        self._large: dict[str, str] = {}
        """For a CTE of rows, that of the large ones, which its narrow sums leave out."""
        first = scan.operands[0]
        self._stem = scan.source if isinstance(first.kind, Total) else first.column
        self.pending = [*map(self._pending, scan.operands)]
        self.groups = list(scan.groups)
        self.others = [name for name in scan.groups if name not in scan.periods]
        self.passes = [draft.columns.new("passes_filters")] if scan.late_clauses else []
        """The column that marks the rows which pass the late filters, if there are any."""
        self._day = draft.columns.new(f"{scan.role}_on") if scan.role else ""
        self._dated: str | None = None
        """The CTE with the day of each row, once the scan has been read along its role."""

    def rows_by_period(self, extra: Mapping[str, str]) -> str:
        """The rows with `extra` columns of the mart, each under the period that it is shown in."""
        if not self.scan.offsets:
            return self._rows(extra)
        self._dated = rows = self._rows_with_days(extra)
        days = days_behind_periods(self.draft, self.scan, rows, self._day)

        def moved(source: str) -> str:
            join = sql.join(sql.table(days), sql.same([self._day], source, days), side=None)
            periods = sql.columns(self.scan.periods, days)
            return self.step("offset", sql.select(periods, source, star=source, joins=[join]))

        shown = moved(rows)
        if large := self._large.get(rows):
            self._large[shown] = moved(large)
        return shown

    @cached_property
    def by_day(self) -> tuple[str, str]:
        """The rows, totalled for each day if totals combine, and the column of that day."""
        rows = self._rows_with_days({})
        if self.scan.measure.agg in REAGGREGATED_BY:
            rows = self.grouped("daily", rows, [*self.others, self._day], self.pending)
        return rows, self._day

    def last_day(self, name: str) -> exp.Query:
        """That of the last row, along the role."""
        rows = self._dated or self.by_day[0]
        return sql.select({name: sql.highest(sql.column(self._day))}, rows)

    def grouped(
        self,
        word: str,
        source: str,
        keys: list[str],
        pending: Sequence[Pending],
        where: exp.Expr | None = None,
        joins: Sequence[exp.Join] = (),
    ) -> str:
        shares = [each for each in pending if each.p is not None]
        estimates = {
            each.column: Estimate(each.p, each.type, each.source or each.column)
            for each in pending
            if each.p is not None
        }
        is_plain = where is None and not joins and self.draft.dialect.has_quick_float_percentiles
        if is_plain and estimates and all(each.is_possible for each in estimates.values()):
            others = {each.column: each.applied() for each in pending if each.p is None}
            exact = partial(self._exact, source, keys, shares)
            query = estimated(source, keys, others, estimates, exact, self.step)
            self.draft.inlined.add(source)
        else:
            query = self._exact(source, keys, pending, where, joins)
        if large := self._large.get(source):
            return self._with_large_parts(word, self.step("small", query), large, keys)
        return self.step(word, query)

    def step(self, word: str, query: exp.Query) -> str:
        return self.draft.add(f"{self._stem}_{word}", query)

    def _exact(
        self,
        source: str,
        keys: list[str],
        pending: Iterable[Pending],
        where: exp.Expr | None,
        joins: Iterable[exp.Join] = (),
    ) -> exp.Query:
        values, results = sql.columns(keys), sql.columns(keys)
        for each in pending:
            if each.p is None:
                values[each.column], results[each.column] = each.applied(), sql.column(each.column)
            else:
                names = (self.draft.columns.new(f"{each.column}_{n}") for n in ("count", "pair"))
                percentile = Percentile(each.p, each.type, *names)
                values |= percentile.aggregates(each.source or each.column)
                results[each.column] = percentile.value()
        group_by = sql.columns(keys).values()
        query = sql.select(values, source, joins=joins, where=where, group_by=group_by)
        is_whole = results.keys() == values.keys()
        return query if is_whole else sql.select(results, self.step("neighbours", query))

    def _pending(self, operand: Operand) -> Pending:
        measure = operand.measure
        if self.scan.rollup:
            return Pending(operand.column, REAGGREGATED_BY[measure.agg], operand.metric.type)
        source = self._first_alike(operand).column
        return Pending(operand.column, measure.agg, measure.value.type, measure.p, source)

    def _first_alike(self, operand: Operand) -> Operand:
        def values_of(each: Operand) -> object:
            is_own = self.scan.rollup or each.column in self._narrowing.values
            return each if is_own else (each.measure.value, each.measure.filters)

        return next(each for each in self.scan.operands if values_of(each) == values_of(operand))

    def _with_large_parts(self, word: str, small: str, rows: str, keys: list[str]) -> str:
        sums = [*map(self._pending, self._in_large_rows)]
        large = self.grouped("large", rows, keys, sums)
        values = {key: sql.coalesce(sql.column(key, small), sql.column(key, large)) for key in keys}
        values |= sql.columns((each.column for each in self.pending), small)
        for each in sums:
            total = narrow_sums.total(values[each.column], sql.column(each.column, large))
            values[each.column] = sql.cast(total, each.then("sum").type)
        join = by_group(small, large, keys, "FULL")
        return self.step(word, sql.select(values, small, joins=[join]))

    @property
    def _in_large_rows(self) -> list[Operand]:
        narrow = self._narrowing.values
        return [each for each in self.scan.operands if self._splits_rows or each.column in narrow]

    def _rows_with_days(self, extra: Mapping[str, str]) -> str:
        scan = self.scan
        dated = bucket_of(scan.mart, scan.role or "", "day")
        if scan.runs_by_period:  # its first day stands for the whole period
            (dated,) = scan.periods.values()
        return self._rows({**extra, self._day: dated.name})

    def _rows(self, extra: Mapping[str, str]) -> str:
        values = {each: self._value(each) for each in map(self._first_alike, self.scan.operands)}
        if not (narrowing := self._narrowing).values:
            return self.step("rows", self._read(extra, values))
        only = [narrowing.is_small()] if self._splits_rows else []
        rows = self.step("rows", self._read(extra, values, *only))
        large = [
            self._read(extra, {o: inline(o.measure.value) for o in self._in_large_rows}, is_large)
            for is_large in narrowing.ways_to_be_large()
        ]
        self._large[rows] = self.step("large_rows", sql.union_all(large))
        return rows

    def _value(self, operand: Operand) -> exp.Expr:
        if self.scan.rollup:
            return sql.column(operand.metric.name)
        if not (narrow := self._narrowing.values.get(operand.column)):
            return inline(operand.measure.value)
        if self._splits_rows:
            return inline(narrow)
        return sql.when(self._narrowing.is_small(), inline(narrow))

    def _read(
        self, extra: Mapping[str, str], measured: Mapping[Operand, exp.Expr], *only: exp.Expr
    ) -> exp.Query:
        """The only place that reads a table, so no scan can miss a filter or the policy."""
        scan = self.scan
        picking = (n for n in scan.clauses if n not in (*scan.period_clauses, *scan.late_clauses))
        conditions = [*map(self._test, picking), *only]
        columns = {
            name: each.name for name, each in scan.groups.items() if name not in scan.periods
        }
        values = {name: scan.read(column) for name, column in {**columns, **extra}.items()}
        values |= {name: sql.all_of(map(self._test, scan.late_clauses)) for name in self.passes}
        are_alike = all(each.measure.filters == scan.measure.filters for each in scan.operands)
        if are_alike and scan.measure.filters and not scan.rollup:
            conditions.append(own_filter(scan.measure))
        for each, value in measured.items():
            is_tested = each.measure.filters and not (are_alike or scan.rollup)
            values[each.column] = sql.when(own_filter(each.measure), value) if is_tested else value
        where = sql.all_of(conditions) if conditions else None
        return sql.select(values, self.context.mart(scan.source), where=where)

    def _test(self, position: int) -> exp.Expr:
        return self.draft.hole(Hole(position, self.scan.clauses[position], self.scan.read))
