"""The whole query: aggregate each scan, line the groups up, and only then compute formulas."""

from collections.abc import Sequence
from functools import partial

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.naming import MAX_NAME_BYTES
from bloomery_core.engines import Dialect
from bloomery_core.ir.dimensions import role_of
from bloomery_core.ir.marts import MartColumn
from bloomery_core.ir.metric_kinds import Measure
from bloomery_core.ir.metrics import Metric
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.metrics.planner.aggregation import Aggregation, Pending
from bloomery_core.metrics.planner.coverage import Coverage
from bloomery_core.metrics.planner.dimensions import Dimension
from bloomery_core.metrics.planner.draft import Draft, Template
from bloomery_core.metrics.planner.errors import AmbiguousDimension
from bloomery_core.metrics.planner.filling import Filling
from bloomery_core.metrics.planner.kinds import totals_of
from bloomery_core.metrics.planner.lineup import Lineup, Table
from bloomery_core.metrics.planner.plan import ColumnDescriptor
from bloomery_core.metrics.planner.request import OrderSpec
from bloomery_core.metrics.planner.scans import Operand, Scan, grain_of, scans_of
from bloomery_core.metrics.planner.timeline import Horizon
from bloomery_core.metrics.planner.values import Values


class Composition:
    def __init__(self, context: Context, coverage: Coverage, dialect: Dialect) -> None:
        self.context, self.coverage, self.draft = context, coverage, Draft(dialect)
        self._values = values = Values(context.ir, coverage, self.draft.columns)
        self.columns = (
            *map(self._group, coverage.dimensions),
            *map(self._result, coverage.metrics),
        )
        self._groups = [each.sql_alias for each in self.columns if each.role == "dimension"]
        named = dict(zip(self._groups, coverage.dimensions, strict=True))
        self._filling = Filling(self.draft, coverage, named) if coverage.shape.fill else None
        values.gather()
        self.scans = tuple(scans_of(context.ir, coverage, values.operands, self._groups))
        typed = {each.sql_alias: each.type for each in self.columns}
        self.draft.group_types = {name: typed[name] for name in self._groups}
        typed |= {each.column: each.metric.type for each in (*values.operands, *values.sums)}
        self._lineup = Lineup(self.draft, self._groups, typed)
        self._parts = [Aggregation(self.draft, scan, context) for scan in self.scans]
        self._leading = [p for p in self._parts if p.scan.omitted.adds_groups or not self._groups]
        """Those that say which groups there are. The others are totals over some dimensions."""
        _require_one_timeline([each.scan for each in self._leading if each.scan.periods])
        self._totals: dict[Aggregation, Table] = {}
        self._horizons: dict[str, str] = {}

    def template(self, ordering: Sequence[OrderSpec], limit: int | None) -> Template:
        # A window over all time runs as far as the other scans do, so it comes after them.
        for part in sorted(self._leading, key=lambda each: each.scan.is_over_all_time):
            self._totals[part] = _totals(part, self._horizon)
        table, conditions = self._with_overall_totals(*self._groups_shown())
        last = table.name
        for _, formulas in sorted(self._values.formulas.items()):
            last = self.draft.add("computed", sql.select(formulas, last, star=True))

        where = sql.all_of(conditions) if conditions else None
        query = sql.select(sql.columns(each.sql_alias for each in self.columns), last, where=where)
        # The groups break ties, so that a limit keeps the same rows on every engine.
        members = (*self.coverage.shape.dimensions, *self.coverage.shape.metrics)
        directions = {members.index(term.field): term.direction for term in ordering}
        directions |= {n: "asc" for n in range(len(self._groups)) if n not in directions}
        if self._groups:
            terms = [sorted_by(self.columns[n], direction) for n, direction in directions.items()]
            query.set("order", exp.Order(expressions=terms))
        if limit:
            query.set("limit", exp.Limit(expression=sql.literal(limit, types.INT)))
        zones = [[each.zone for each in clause] for clause in self.coverage.clauses]
        return self.draft.finish(query, zones)

    def _groups_shown(self) -> tuple[Table, list[exp.Expr]]:
        """The leading scans lined up, and the condition that a row must meet to be shown."""
        is_over_time = self._groups and any(each.scan.role for each in self._leading)
        is_mixed = is_over_time and not all(each.scan.role for each in self._leading)
        # Set in the groups that a plain measure has rows for, or `fill` adds. They are all shown.
        wants_mark = is_mixed or (is_over_time and self.coverage.shape.fill)
        mark = self.draft.columns.new("is_shown") if wants_mark else None
        tables = (
            self._totals[p]._replace(mark=None if p.scan.role else mark) for p in self._leading
        )
        table = self._lineup.merged(list(tables), "joined")
        marked = [sql.all_present([mark])] if mark else []
        if filling := self._filling:
            grid = Table(filling.grid(table.name, self._horizon), tuple(self._groups), mark)
            return self._lineup.merged([table, grid], "filled"), marked
        return table, [sql.any_of([*marked, self._is_worth_showing()])] if is_over_time else []

    def _is_worth_showing(self) -> exp.Expr:
        """Windows and offsets carry rows into later periods. Such a period is shown if it has
        a value, and if it has begun or a filter asks for it.
        """
        aliases = self._values.aliases.values()
        has_value = sql.any_of(sql.not_null(sql.column(name)) for name in aliases)
        if all(part.scan.runs_by_period for part in self._leading):
            return has_value
        begun = {}
        for part in self._leading:
            if (period := part.scan.finest_period) and not part.scan.has_end:
                is_own = not part.scan.is_over_all_time
                last = sql.scalar(part.last_day(period)) if is_own else self._horizon(period)
                begun[part if is_own else None] = sql.binary(exp.LTE, sql.column(period), last)
        return sql.all_of([has_value, sql.any_of(begun.values())]) if begun else has_value

    def _horizon(self, period: str) -> exp.Expr:
        """A day in the last of these periods that any leading scan has a row in."""
        if period not in self._horizons:
            latest = {period: sql.highest(sql.column(period))}
            ends = [
                part.last_day(period)
                if period in part.scan.periods
                else sql.select(latest, self._totals[part].name).copy()
                for part in self._leading
            ]
            filling = self._filling
            if filling and period == filling.finest and (until := filling.reach()):
                ends.append(sql.select({period: until}))
            together = sql.select(latest, sql.derived(sql.union_all(ends), "last_rows"))
            self._horizons[period] = self.draft.add("horizon", together if ends[1:] else ends[0])
        return sql.scalar(sql.select(sql.columns([period]), self._horizons[period]))

    def _with_overall_totals(
        self, table: Table, conditions: list[exp.Expr]
    ) -> tuple[Table, list[exp.Expr]]:
        """Repeats each total over some dimensions in all the groups that it covers."""
        values = {each.column: self._sum(each, parts) for each, parts in self._values.sums.items()}
        if others := [part for part in self._parts if part not in self._leading]:
            mark = self.draft.columns.new("is_overall")
            horizon = partial(_latest, table.name)
            wholes = [_totals(part, horizon)._replace(mark=mark) for part in others]
            table = self._lineup.stacked([table._replace(mark=None), *wholes])
            conditions = [sql.is_null(sql.column(mark)), *conditions]
            for part in others:
                for each in part.scan.operands:
                    peers = self.draft.partition(part.groups)
                    values[each.column] = self._lineup.only_value(each.column).over(peers)
        table = self._lineup.changed(table, "spread", values)
        return self._with_zeros(table), conditions

    def _sum(self, whole: Operand, parts: str) -> exp.Expr:
        kept = [name for n, name in enumerate(self._groups) if n not in whole.omitted.groups]
        total = Pending(parts, "sum", whole.metric.type).over(self.draft.partition(kept))
        return sql.coalesce(total, 0) if whole.measure.agg == "count" and not kept else total

    def _with_zeros(self, table: Table) -> Table:
        """With `fill`. A window has no value where there is no period, nor an offset before its
        first one, since what came before the rows is unknown.
        """
        if not (filling := self._filling):
            return table
        over_time = {each for scan in self.scans if scan.role for each in scan.operands}
        values = {}
        for each in (*self._values.operands, *self._values.sums):
            if isinstance(each.kind, Measure) and each.kind.is_zero_without_rows:
                zero = sql.cast(0, each.metric.type)
                if each.offsets:
                    period = sql.column(filling.finest)
                    valued = sql.when(sql.all_present([each.column]), period.copy())
                    zero = sql.when(
                        sql.binary(exp.GT, period, sql.over(sql.lowest(valued), [])), zero
                    )
                elif each in over_time:
                    zero = sql.when(sql.all_present([filling.finest]), zero)
                values[each.column] = sql.coalesce(sql.column(each.column), zero)
        return self._lineup.changed(table, "zeroed", values)

    def _group(self, dimension: Dimension) -> ColumnDescriptor:
        (mart, column), *others = dimension.columns.items()
        grain = next(each.grain for each in self.coverage.carriers.values() if each.name == mart)
        qualified = _qualified(grain, column)
        alias = dimension.name if others or len(qualified) > MAX_NAME_BYTES else qualified
        return ColumnDescriptor(
            name=dimension.name,
            sql_alias=self.draft.columns.new(alias),
            type=column.type,
            role="dimension",
            heading=dimension.name,
        )

    def _result(self, metric: Metric) -> ColumnDescriptor:
        return ColumnDescriptor(
            name=metric.name,
            sql_alias=self._values.aliases[metric.name],
            type=metric.type,
            role="measure",
            label=metric.label or metric.metadata.description,
            heading=metric.label or metric.name,
            format=metric.format,
        )


def _totals(part: Aggregation, horizon: Horizon) -> Table:
    columns = (*part.groups, *(each.column for each in part.scan.operands))
    return Table(totals_of(part, horizon), columns)


def _latest(groups: str, period: str) -> exp.Expr:
    """A filter or a finer period that a total ignores can take the groups past the last row."""
    return sql.scalar(sql.select({period: sql.highest(sql.column(period))}, groups))


def _require_one_timeline(scans: list[Scan]) -> None:
    for scan in scans:
        if scan.periods.keys() != scans[0].periods.keys():
            first, other = (each.operands[0].metric.name for each in (scans[0], scan))
            raise AmbiguousDimension(
                f"'{first}' and '{other}' would run along different dates of this request",
                hint="ask for them separately, or group by the periods of just one date role",
            )


def _qualified(grain: str, column: MartColumn) -> str:
    """The documented `sql_alias` of a dimension, which is MetricFlow's name for it."""
    role = role_of(column)
    return f"{grain}__{role}_day__{grain_of(column)}" if role else f"{grain}__{column.name}"


def sorted_by(column: ColumnDescriptor, direction: str) -> exp.Expr:
    value = sql.column(column.sql_alias)
    return sql.op(
        "ascending" if direction == "asc" else "descending", value, operands=[column.type]
    )
