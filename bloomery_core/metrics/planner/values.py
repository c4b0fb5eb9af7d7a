"""The columns that a request needs: each measure as it is read, and each formula over those."""

from dataclasses import dataclass, replace

from sqlglot import exp

from bloomery_core.ir.metric_kinds import Formula, MeasureKind, Reach, Total
from bloomery_core.ir.metrics import Metric, counted_by
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower import sql
from bloomery_core.metrics.formulas import formula_sql
from bloomery_core.metrics.planner.coverage import (
    MAX_VALUES,
    Coverage,
    Ignored,
    Omitted,
    too_many_values,
)
from bloomery_core.metrics.planner.draft import Names
from bloomery_core.metrics.planner.scans import Operand, counts_optional_values


@dataclass(frozen=True)
class _Value:
    column: str
    depth: int
    """0 for a measure. A formula is deeper than each of its inputs."""


class Values:
    def __init__(self, ir: ProjectIR, coverage: Coverage, names: Names) -> None:
        self._ir, self._coverage, self._names = ir, coverage, names
        self._known: dict[tuple[str, tuple[Reach, ...], Omitted], _Value] = {}
        # The requested metrics choose their names first, so that each keeps its own.
        self.aliases = {each.name: names.new(each.name) for each in coverage.metrics}
        self.operands: list[Operand] = []
        """Those that are read from a table."""
        self.sums: dict[Operand, str] = {}
        """The totals over some dimensions that are sums of another operand's column."""
        self.formulas: dict[int, dict[str, exp.Expr]] = {}
        """By their depth."""

    def gather(self) -> None:
        for metric in self._coverage.metrics:
            self._value(metric, (), frozenset())
        if self._coverage.dimensions and all(each.omitted for each in self.operands):
            first = self.operands[0]  # something must say which groups there are
            self._value(first.metric, first.offsets, frozenset())
        for whole in [*filter(self._is_sum_of_groups, self.operands)]:
            self.operands.remove(whole)
            self.sums[whole] = self._value(whole.metric, (), frozenset()).column

    def _is_sum_of_groups(self, whole: Operand) -> bool:
        """Whether the groups that are read anyway add up to it, which saves a second scan."""
        if not whole.omitted.groups or whole.omitted.clauses or whole.offsets:
            return False
        carriers = self._coverage.carriers
        adds_up = isinstance(whole.kind, Total) and whole.kind.agg in ("sum", "count")
        return adds_up and any(
            isinstance(each.kind, Total)
            and not (each.omitted or each.offsets)
            and (each.metric is whole.metric or not each.kind.filters)
            and carriers[each.metric.name] is carriers[whole.metric.name]
            for each in self.operands
        )

    def _value(
        self, metric: Metric, offsets: tuple[Reach, ...], ignored: Ignored, is_mixed: bool = False
    ) -> _Value:
        """An offset of a formula is an offset of its inputs, and so is what it ignores."""
        omitted = self._coverage.omitted(ignored, metric.name)
        if is_mixed and omitted and not omitted.groups:
            omitted = replace(omitted, is_mixed=True)
        if known := self._known.get(key := (metric.name, offsets, omitted)):
            return known
        if len(self._known) > MAX_VALUES:
            raise too_many_values()
        suffix = "_before" * bool(offsets) + "_overall" * bool(omitted)
        column = None if suffix else self.aliases.get(metric.name)
        column, depth = column or self._names.new(metric.name + suffix), 0
        if isinstance(formula := metric.kind, Formula):
            inputs = {
                each.alias: self._value(
                    self._ir.metric_named[each.metric],
                    (*offsets, each.offset) if each.offset else offsets,
                    ignored.union(each.ignored_columns),
                    is_mixed or (formula.has_mixed_inputs and bool(each.ignored_columns)),
                )
                for each in formula.inputs
            }
            depth = 1 + max(each.depth for each in inputs.values())
            value = formula_sql(formula, lambda alias: sql.column(inputs[alias].column))
            self.formulas.setdefault(depth, {})[column] = value
        else:
            self.operands.append(self._operand(metric, offsets, omitted, column))
        return self._known.setdefault(key, _Value(column, depth))

    def _operand(
        self, metric: Metric, offsets: tuple[Reach, ...], omitted: Omitted, column: str
    ) -> Operand:
        counted = counted_by(metric, self._ir.metric_named)
        measure = counted.definition
        assert isinstance(measure, MeasureKind)
        has_groups = len(self._coverage.dimensions) > len(omitted.groups)
        may_count_none = (
            bool(has_groups and measure.filters)
            and not counted.is_builtin
            and counts_optional_values(self._ir, counted, measure)
        )
        return Operand(metric, measure, column, offsets, omitted, may_count_none)
