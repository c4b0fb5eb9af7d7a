"""The whole query: aggregate each scan, line the groups up, and only then compute formulas."""

from dataclasses import dataclass

from sqlglot import exp

from bloomery_core import types
from bloomery_core.dialects import Dialect
from bloomery_core.ir.marts import MartColumn
from bloomery_core.ir.metrics import Formula, Measure, Metric, Reach
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.terms import aggregate, inline
from bloomery_core.naming import MAX_NAME_BYTES
from bloomery_core.planner.aggregation import Aggregation
from bloomery_core.planner.coverage import Coverage
from bloomery_core.planner.dimensions import Dimension
from bloomery_core.planner.draft import Draft, Template
from bloomery_core.planner.errors import InvalidRequest
from bloomery_core.planner.plan import ColumnDescriptor
from bloomery_core.planner.scans import (
    Operand,
    Scan,
    counts_optional_values,
    grain_of,
    role_of,
    scans_of,
)

_MAX_VALUES = 1000

Ordering = tuple[tuple[int, str], ...]
"""Positions among the result's columns, each with its direction."""


@dataclass(frozen=True)
class _Value:
    column: str
    depth: int
    """0 for a measure. A formula is deeper than each of its inputs."""


class Composition:
    def __init__(self, context: Context, coverage: Coverage) -> None:
        self.context, self.coverage, self.draft = context, coverage, Draft()
        self._values: dict[tuple[str, tuple[Reach, ...]], _Value] = {}
        self._operands: list[Operand] = []
        self._formulas: dict[int, dict[str, exp.Expr]] = {}
        # The requested metrics choose their names first, so that each keeps its own.
        self._aliases = {each.name: self.draft.columns.new(each.name) for each in coverage.metrics}
        self.columns = (
            *map(self._group, coverage.dimensions),
            *map(self._result, coverage.metrics),
        )
        self._groups = [each.sql_alias for each in self.columns if each.role == "dimension"]
        self.scans = tuple(scans_of(context.ir, coverage, self._operands, self._groups))

    def template(self, ordering: Ordering, limit: int | None, dialect: Dialect) -> Template:
        over_time = [bool(scan.role) for scan in self.scans]
        is_mixed = self._groups and any(over_time) and not all(over_time)
        # Set in the groups that a plain measure has rows for. Those are always shown.
        marker = self.draft.columns.new("has_own_rows") if is_mixed else None
        parts = [Aggregation(self.draft, s, self.context.mart(s.source)) for s in self.scans]
        last = self._lined_up([*map(self._totals, parts)], marker)
        for _, formulas in sorted(self._formulas.items()):
            last = self.draft.add("computed", sql.select(formulas, last, star=True))

        where = self._is_shown(parts, marker) if self._groups and any(over_time) else None
        query = sql.select(sql.columns(each.sql_alias for each in self.columns), last, where=where)
        # The groups break ties, so that a limit keeps the same rows on every engine.
        directions = dict(ordering)
        directions |= {n: "asc" for n in range(len(self._groups)) if n not in directions}
        if self._groups:
            terms = [_sorted(self.columns[n], direction) for n, direction in directions.items()]
            query.set("order", exp.Order(expressions=terms))
        if limit:
            query.set("limit", exp.Limit(expression=sql.literal(limit, types.INT)))
        return self.draft.finish(query, dialect)

    def _is_shown(self, parts: list[Aggregation], marker: str | None) -> exp.Expr:
        """Windows and offsets carry rows into later periods. Such a period is shown if it has
        a value, and if it has begun or a filter asks for it.
        """
        has_value = sql.any_of(sql.not_null(sql.column(name)) for name in self._aliases.values())
        begun = [part.begun for part in parts if part.begun]
        is_wanted = sql.all_of([has_value, sql.any_of(begun)]) if begun else has_value
        return sql.any_of([sql.all_present([marker]), is_wanted]) if marker else is_wanted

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
        )

    def _result(self, metric: Metric) -> ColumnDescriptor:
        return ColumnDescriptor(
            name=metric.name,
            sql_alias=self._value(metric, ()).column,
            type=metric.type,
            role="measure",
            label=metric.metadata.description,
        )

    def _value(self, metric: Metric, offsets: tuple[Reach, ...]) -> _Value:
        """The column that holds `metric`. An offset of a formula is an offset of its inputs."""
        if known := self._values.get((metric.name, offsets)):
            return known
        if len(self._values) > _MAX_VALUES:
            raise InvalidRequest(
                f"the request needs more than {_MAX_VALUES:,} values in each row",
                hint="ask for fewer metrics, or nest fewer offsets",
            )
        column = None if offsets else self._aliases.get(metric.name)
        column = column or self.draft.columns.new(metric.name + "_before" * bool(offsets))
        definition, depth = metric.definition, 0
        if isinstance(definition, Measure):
            can_empty = bool(self.coverage.dimensions and definition.filters)
            may_count_none = (
                can_empty
                and not metric.is_builtin
                and counts_optional_values(self.context.ir, metric, definition)
            )
            self._operands.append(Operand(metric, definition, offsets, column, may_count_none))
        elif isinstance(definition, Formula):
            named = self.context.ir.metric_named
            inputs = {
                each.alias: self._value(
                    named[each.metric], (*offsets, each.offset) if each.offset else offsets
                )
                for each in definition.inputs
            }
            depth = 1 + max(each.depth for each in inputs.values())
            value = inline(definition.value, lambda alias: sql.column(inputs[alias].column))
            self._formulas.setdefault(depth, {})[column] = value
        return self._values.setdefault((metric.name, offsets), _Value(column, depth))

    def _totals(self, part: Aggregation) -> str:
        scan, totals = part.scan, part.totals()
        if not scan.measure.is_plain or scan.operands[0].may_count_none:
            return totals
        values = {each.column: self._reported(scan, each) for each in scan.operands}
        # A rollup cannot tell a group that a filter emptied from one whose values are all NULL.
        drops_groups = self._groups and all(each.measure.filters for each in scan.operands)
        if not drops_groups and all(isinstance(each, exp.Column) for each in values.values()):
            return totals
        where = sql.any_of(sql.not_null(each.copy()) for each in values.values())
        query = sql.select(
            sql.columns(self._groups) | values, totals, where=where if drops_groups else None
        )
        return self.draft.add(f"{scan.source}_reported", query)

    def _reported(self, scan: Scan, operand: Operand) -> exp.Expr:
        """A count is NULL in a group that its filter emptied, and 0 over no rows at all."""
        value = sql.column(operand.column)
        if operand.measure.agg not in ("count", "count_distinct"):
            return value
        if self._groups and operand.measure.filters:
            return exp.Nullif(this=value, expression=sql.literal(0, types.INT))
        return sql.coalesce(value, 0) if scan.rollup and not self._groups else value

    def _lined_up(self, totals: list[str], marker: str | None) -> str:
        """Stacking and grouping again joins NULL groups too, and needs no join at all."""
        if len(totals) == 1:
            return totals[0]
        typed = {each.column: each.metric.type for each in self._operands}
        typed |= {marker: types.INT} if marker else {}
        branches: list[exp.Query] = []
        for scan, name in zip(self.scans, totals, strict=True):
            values = {column: sql.null(of_type) for column, of_type in typed.items()}
            values |= sql.columns(each.column for each in scan.operands)
            if marker and not scan.role:
                values[marker] = sql.literal(1, types.INT)
            branches.append(sql.select(sql.columns(self._groups) | values, name))
        merged = {name: aggregate("max", sql.column(name), typed[name]) for name in typed}
        query = sql.select(
            sql.columns(self._groups) | merged,
            self.draft.add("stacked", sql.union_all(branches)),
            group_by=sql.columns(self._groups).values(),
        )
        return self.draft.add("joined", query)


def _qualified(grain: str, column: MartColumn) -> str:
    """MetricFlow's name for a dimension."""
    role = role_of(column)
    return f"{grain}__{role}_day__{grain_of(column)}" if role else f"{grain}__{column.name}"


def _sorted(column: ColumnDescriptor, direction: str) -> exp.Expr:
    op = "ascending" if direction == "asc" else "descending"
    return sql.op(op, sql.column(column.sql_alias), operands=[column.type])
