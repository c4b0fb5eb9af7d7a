"""What the planner returns: the SQL, its columns, and how each number comes about."""

from dataclasses import dataclass
from typing import Literal

from bloomery_core.base.types import LogicalType
from bloomery_core.ir.metric_kinds import (
    AllTime,
    Balance,
    Conversion,
    Derived,
    Formula,
    Measure,
    MetricInput,
    Ratio,
    Reach,
    Running,
    Span,
    Total,
)
from bloomery_core.ir.metrics import Metric, measures_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.row_sets import restriction

ColumnRole = Literal["dimension", "measure"]


@dataclass(frozen=True, kw_only=True)
class ColumnDescriptor:
    """Bind a result's values by `sql_alias` or by position, and show `name`."""

    name: str
    sql_alias: str
    type: LogicalType
    role: ColumnRole
    label: str | None = None
    """A metric's `label`, or else its description."""
    heading: str = ""
    """What to put above it for people: a metric's `label`, or else `name`."""
    format: str | None = None
    """A metric's `format`."""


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
    where: str | None = None
    """The condition that the mart's rows meet, with those that it inherits."""


@dataclass(frozen=True)
class Explanation:
    mart: str
    grain: str
    measures: tuple[MeasureExplanation, ...]
    filters: tuple[str, ...]
    policy_applied: bool
    branches: tuple[BranchSource, ...] = ()
    """The tables read, if there are several."""
    where: str | None = None
    """That of `mart`."""

    def render(self) -> str:
        sources = self.branches or (BranchSource(self.mart, self.grain, self.where),)
        label = "branch:" if self.branches else "mart:"
        lines = []
        for each in sources:
            lines.append((label, f"{each.mart} (grain: {each.grain})"))
            lines += [("where:", each.where)] if each.where else []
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
    kind = metric.kind
    expr = _measure_expr(kind) if isinstance(kind, Measure) else kind.text
    note = _note(metric)
    behind = measures_behind(metric, ir.metric_named)
    restricted = {name: restriction(measure) for name, measure in behind.items()}
    if len(set(restricted.values())) > 1:
        each = (f"{name} restricted to {rows}" for name, rows in restricted.items() if rows)
        note += f" ({'; '.join(each)})"
    elif rows := next(iter(restricted.values())):
        note += f" (restricted to {rows})"
    return MeasureExplanation(metric.name, expr, metric.additivity, note)


def _measure_expr(measure: Measure) -> str:
    if measure.agg == "count_distinct":
        return f"COUNT(DISTINCT {measure.text})"
    return f"{measure.agg.upper()}({measure.text}{'' if measure.p is None else f', {measure.p:f}'})"


def _note(metric: Metric) -> str:
    match kind := metric.kind:
        case Total():
            rows = "" if metric.additivity == "additive" else " of each group's own rows"
            return f"{metric.additivity.replace('_', ' ')} — {kind.agg.upper()}{rows}"
        case Balance():
            each = f" for each {', '.join(kind.per)}, then summed" if kind.per else ""
            totals = f"of each date's {kind.agg.upper()}{each}"
            return f"semi-additive {kind.rule} over {kind.over} — {totals}"
        case Running():
            shown = f"a period shows its {kind.period_agg} day"
            return f"cumulative — {kind.agg.upper()} over {_window(kind.window)}; {shown}"
        case Ratio():
            read = "".join(f"; {_input(one)}" for one in kind.inputs if one.offset or one.ignore)
            return f"ratio — divided after aggregation, NULL on zero{read}{_zeros(kind)}"
        case Derived():
            read = ", ".join(map(_input, kind.inputs))
            return f"derived — computed after aggregation from {read}{_zeros(kind)}"
        case Conversion():
            start, end = (one.metric for one in kind.inputs)
            return (
                f"conversion — of each group's {kind.by} values in {start}, the share with a row "
                f"of {end} then or up to {kind.window} later"
            )


def _window(window: Reach | AllTime) -> str:
    if isinstance(window, AllTime):
        return "all days so far"
    return f"a trailing {window}" if isinstance(window, Span) else f"the {window.grain} to date"


def _input(each: MetricInput) -> str:
    text = f"{each.alias} = {each.metric}"
    if isinstance(each.offset, Span):
        text += f" {each.offset} earlier"
    elif each.offset:
        text += f" at the start of the {each.offset.grain}"
    return text + "".join(f" over all {ignored.name}" for ignored in each.ignore)


def _zeros(formula: Formula) -> str:
    return "; a missing sum or count is 0" * any(each.zero_beside for each in formula.inputs)
