"""Whether the measures behind a formula are about the same rows."""

from collections.abc import Hashable

from bloomery_core.errors import RatioOperandsDisagree
from bloomery_core.ir.dimensions import identity
from bloomery_core.ir.metrics import Formula, Measure, Metric, Ratio, measures_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of

_AS_LIST = {"eq": "in", "ne": "not_in"}


def disagreeing_operands(ir: ProjectIR, metric: Metric) -> RatioOperandsDisagree | None:
    if not isinstance(metric.definition, Formula):
        return None
    row_sets: dict[Hashable, str] = {}
    for name, measure in measures_behind(metric, ir.metric_named).items():
        described = f"{name} is restricted by {restriction(measure) or 'nothing'}"
        row_sets.setdefault(_row_set(ir, ir.metric_named[name], measure), described)
    if len(row_sets) < 2:
        return None
    kind = "ratio" if isinstance(metric.definition, Ratio) else "derived metric"
    return RatioOperandsDisagree(
        f"the {kind} '{metric.name}' mixes different rows: {', and '.join(row_sets.values())}",
        at=metric.definition.at,
        hint="restrict every input the same way, or none; "
        "for a share of a whole, put a CASE in the part's `expr`",
    )


def restriction(measure: Measure) -> str:
    """A measure's own filters, in words."""
    return " and ".join(
        f"{each.dimension} {each.op} " + (each.column or f"[{', '.join(map(_shown, each.values))}]")
        for each in measure.filters
    )


def _shown(value: object) -> str:
    return repr(value) if isinstance(value, str) else str(value)


def _row_set(ir: ProjectIR, metric: Metric, measure: Measure) -> Hashable:
    def dimension(name: str | None) -> Hashable:
        if not (name and metric.marts):
            return name and (metric.grain, name)
        mart = mart_of(ir, metric.marts[0].name)
        column = mart.column_named.get(name)
        return identity(mart, column) if column else (metric.grain, name)

    return frozenset(
        (dimension(f.dimension), _AS_LIST.get(f.op, f.op), frozenset(f.values), dimension(f.column))
        for f in measure.filters
    )
