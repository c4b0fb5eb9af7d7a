"""The metrics that every project has, over `gold.mart_data_quality`."""

from functools import cache

from bloomery_core.base import types
from bloomery_core.ir.calendar import Calendar
from bloomery_core.ir.marts import Bucket, Flattened, Mart, MartColumn
from bloomery_core.ir.metric_kinds import Mention, MetricInput, Ratio, Total
from bloomery_core.ir.metrics import Metric
from bloomery_core.ir.node import Metadata
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Call, Ref

_NAME = "data_quality"
_COUNTS = {
    "rows_evaluated": "Rows that the latest build judged, after dedupe.",
    "rows_failed": "Rows that broke a rule in the latest build, once for each rule.",
    "rows_quarantined": "Rows that the latest build left in a reject table.",
    "rows_deduped": "Rows that lost to a later row with the same key.",
}
_COLUMNS = {
    **dict.fromkeys(("entity", "mapping", "rule", "disposition"), types.STRING),
    **dict.fromkeys((*_COUNTS, "rows_excluded"), types.INT),
    "run_id": types.STRING,
    "run_date": types.DATE,
}
_RATE = types.DecimalType(types.MAX_PRECISION, 9)


@cache
def quality_mart(calendar: Calendar) -> Mart:
    """How metrics see that table. No entity is its base, so it is not among a project's marts."""
    stored = (
        MartColumn(name=name, type=of_type, origin=Flattened("", _NAME, name))
        for name, of_type in _COLUMNS.items()
    )
    buckets = (
        MartColumn(
            name=f"run_{grain}",
            type=types.DATE,
            origin=Bucket("run_date", "run", grain, None, calendar),
        )
        for grain in calendar.grains
    )
    measures = tuple(f"quality_{column}" for column in _COUNTS)
    return Mart(
        name=_NAME,
        grain=_NAME,
        base=_NAME,
        columns=(*stored, *buckets),
        default_role="run",
        measures=measures,
    )


QUALITY_MART = quality_mart(Calendar())
QUALITY_HISTORY = f"{_NAME}_history"
"""The mart that keeps those rows of each build."""

QUALITY_METRICS = (
    *(
        Metric(
            name=f"quality_{column}",
            additivity="additive",
            definition=Total(agg="sum", value=Ref(column, types.INT), text=column),
            type=types.INT,
            grain=_NAME,
            marts=(Mention(_NAME),),
            metadata=Metadata(description=description),
            is_builtin=True,
        )
        for column, description in _COUNTS.items()
    ),
    Metric(
        name="quality_quarantine_rate",
        additivity="ratio",
        definition=Ratio(
            value=Call(
                "divide", (Ref("numerator", types.INT), Ref("denominator", types.INT)), _RATE
            ),
            text="quality_rows_quarantined / quality_rows_evaluated",
            inputs=(
                MetricInput(alias="numerator", metric="quality_rows_quarantined"),
                MetricInput(alias="denominator", metric="quality_rows_evaluated"),
            ),
            includes_zero_denominator=True,
        ),
        type=_RATE,
        requires_metrics=("quality_rows_evaluated", "quality_rows_quarantined"),
        metadata=Metadata(description="The share of judged rows that were quarantined."),
        is_builtin=True,
    ),
)


def mart_of(ir: ProjectIR, name: str) -> Mart:
    """A mart that carries measures: one of the project's, or the quality mart."""
    return ir.mart_named.get(name) or quality_mart(ir.calendar)
