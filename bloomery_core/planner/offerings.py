"""What can be asked of a project."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from bloomery_core.errors import GuardrailError, PlannerError
from bloomery_core.ir.metrics import Metric, measures_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.planner.coverage import Shape, cover


@dataclass(frozen=True)
class Offering:
    metric: str
    description: str | None
    dimensions: tuple[str, ...]
    refusal: str | None = None
    """Why no request for it can be answered."""


def offerings(ir: ProjectIR) -> Iterator[Offering]:
    for metric in sorted(ir.metrics, key=lambda each: each.is_builtin):
        about = metric.name, metric.metadata.description
        try:
            cover(ir, _shape(metric))
        except (PlannerError, GuardrailError) as error:
            yield Offering(*about, (), error.message)
        else:
            yield Offering(*about, tuple(_dimensions(ir, metric)))


def _dimensions(ir: ProjectIR, metric: Metric) -> Iterator[str]:
    measures = (ir.metric_named[name] for name in measures_behind(metric, ir.metric_named))
    marts = (mart_of(ir, mart.name) for measure in measures for mart in measure.marts)
    for name in dict.fromkeys(column.name for mart in marts for column in mart.columns):
        with suppress(PlannerError):
            cover(ir, _shape(metric, name))
            yield name


def _shape(metric: Metric, *dimensions: str) -> Shape:
    return Shape((metric.name,), dimensions, None, (), has_policy=False)
