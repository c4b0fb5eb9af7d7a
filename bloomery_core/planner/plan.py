"""What the planner returns: the SQL, its columns, and how each number comes about."""

from dataclasses import dataclass
from typing import Literal

from bloomery_core.ir.metrics import Formula, Measure, Metric, Ratio, Reach, Span, measures_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.row_sets import restriction
from bloomery_core.types import LogicalType

ColumnRole = Literal["dimension", "measure"]


@dataclass(frozen=True, kw_only=True)
class ColumnDescriptor:
    """Bind a result's values by `sql_alias` or by position, and show `name`."""

    name: str
    sql_alias: str
    type: LogicalType
    role: ColumnRole
    label: str | None = None


@dataclass(frozen=True)
class MeasureExplanation:
    name: str
    expr: str
    additivity: str
    note: str


@dataclass(frozen=True)
class BranchSource:
    mart: str
    grain: str


@dataclass(frozen=True)
class Explanation:
    mart: str
    grain: str
    measures: tuple[MeasureExplanation, ...]
    filters: tuple[str, ...]
    policy_applied: bool
    branches: tuple[BranchSource, ...] = ()
    """The tables read, if there are several."""

    def render(self) -> str:
        sources = self.branches or (BranchSource(self.mart, self.grain),)
        label = "branch:" if self.branches else "mart:"
        lines = [(label, f"{each.mart} (grain: {each.grain})") for each in sources]
        for measure in self.measures:
            lines += [("measure:", f"{measure.name} = {measure.expr}"), ("", f"[{measure.note}]")]
        lines.append(("filters:", "; ".join(self.filters) or "(none)"))
        lines.append(("policy:", "applied" if self.policy_applied else "not applied"))
        title = ", ".join(measure.name for measure in self.measures)
        return "\n".join([title, *(f"  {label:<10}{text}" for label, text in lines)])


@dataclass(frozen=True)
class QueryPlan:
    sql: str
    columns: tuple[ColumnDescriptor, ...]
    mart: str
    """The first of `marts`."""
    warnings: tuple[str, ...]
    explanation: Explanation
    fingerprint: str
    """The SHA-256 of `sql`."""
    marts: tuple[str, ...] = ()
    """The marts and rollups that `sql` reads."""


def explain_metric(ir: ProjectIR, metric: Metric) -> MeasureExplanation:
    definition = metric.definition
    if isinstance(definition, Measure):
        expr, note = _measure_expr(definition), _measure_note(metric, definition)
    else:
        assert isinstance(definition, Formula), "an unreachable metric is refused before this"
        expr, note = definition.text, _formula_note(definition)
    # The operands of a formula are all restricted in one way.
    if restricted := restriction(next(iter(measures_behind(metric, ir.metric_named).values()))):
        note += f" (restricted to {restricted})"
    return MeasureExplanation(metric.name, expr, metric.additivity, note)


def _measure_expr(measure: Measure) -> str:
    if measure.agg == "count_distinct":
        return f"COUNT(DISTINCT {measure.text})"
    return f"{measure.agg.upper()}({measure.text})"


def _measure_note(metric: Metric, measure: Measure) -> str:
    agg = measure.agg.upper()
    if policy := measure.semi_additive:
        each = f" for each {', '.join(policy.per)}, then summed" if policy.per else ""
        return f"semi-additive {policy.rule} over {policy.over} — of each date's {agg}{each}"
    if cumulative := measure.cumulative:
        window = cumulative.window
        reach = (
            f"a trailing {window}" if isinstance(window, Span) else f"the {window.grain} to date"
        )
        return f"cumulative — {agg} over {reach}; a period shows its {cumulative.period_agg} day"
    if metric.additivity == "additive":
        return f"additive — {agg}"
    return f"{metric.additivity.replace('_', ' ')} — {agg} of each group's own rows"


def _formula_note(formula: Formula) -> str:
    if isinstance(formula, Ratio):
        return "ratio — divided after aggregation, NULL on zero"
    inputs = (f"{each.alias} = {each.metric}{_when(each.offset)}" for each in formula.inputs)
    return f"derived — computed after aggregation from {', '.join(inputs)}"


def _when(offset: Reach | None) -> str:
    if isinstance(offset, Span):
        return f" {offset} earlier"
    return f" at the start of the {offset.grain}" if offset else ""
