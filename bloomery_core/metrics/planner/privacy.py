"""Keeps personal data from a reader who may not see it. A mart never holds a secret."""

from collections.abc import Iterable

from bloomery_core.ir.marts import Mart, MartColumn
from bloomery_core.ir.metric_kinds import Measure
from bloomery_core.ir.metrics import Metric, metrics_behind
from bloomery_core.ir.node import SENSITIVE
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.terms import Const, Term, names_in, walk
from bloomery_core.metrics.planner.coverage import Coverage
from bloomery_core.metrics.planner.errors import PersonalDataWithheld


def is_personal(holder: MartColumn | Metric) -> bool:
    return holder.classification in SENSITIVE


def personal_columns(mart: Mart, terms: Iterable[Term]) -> list[str]:
    """Those that the terms read."""
    read = (name for term in terms for name in names_in(term))
    return [name for name in read if is_personal(mart.column_named[name])]


def refuse_personal_data(ir: ProjectIR, coverage: Coverage) -> None:
    """A filter would give a value away too, a guess at a time. The policy is not the reader's."""
    filters = coverage.clauses[coverage.shape.has_policy :]
    uses = [("group by", each) for each in coverage.dimensions]
    uses += (("filter on", each) for clause in filters for each in clause)
    for use, dimension in uses:
        if any(map(is_personal, dimension.columns.values())):
            raise PersonalDataWithheld(
                f"cannot {use} '{dimension.name}', which is personal data",
                hint=f"{use} another dimension",
            )
    for metric in coverage.metrics:
        for each in metrics_behind(metric, ir.metric_named):
            if is_personal(each) or _tests_personal_data(ir, each):
                raise PersonalDataWithheld(
                    f"the metric '{metric.name}' would reveal personal data",
                    hint="ask for another metric, such as a count",
                )


def _tests_personal_data(ir: ProjectIR, metric: Metric) -> bool:
    """A count has no class. But one of the rows with some value tells, in groups of one, whose."""
    if not isinstance(measure := metric.definition, Measure):
        return False
    tests = [each.condition for each in measure.filters if each.op != "is_null"]
    tests += [measure.value] * any(isinstance(part, Const) for part in walk(measure.value))
    return any(personal_columns(mart_of(ir, each.name), tests) for each in metric.marts)
