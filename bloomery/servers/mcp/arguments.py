"""The arguments of each tool. A class's docstring is what an agent reads about its tool."""

from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from bloomery.questions.arguments import read_request
from bloomery_core.base.engine_names import DIALECT_NAMES
from bloomery_core.metrics.planner.request import MetricRequest, TimeGrain


def _listed(given: object) -> object:
    return [] if given in (None, "") else given if isinstance(given, list) else [given]


_Document = dict[str, Any] | str
_Names = Annotated[list[str], BeforeValidator(_listed, list[str] | str)]
_Documents = Annotated[list[_Document], BeforeValidator(_listed, _Document | list[_Document])]
_Where = Annotated[
    _Documents,
    Field(
        description='A filter, such as {"status": "paid", "month": {"$gte": "2024-01-01"}}. '
        "A list means any of its values. Operators: $eq $neq $gt $gte $lt $lte $in $nin $null "
        "$like $ilike, and $and $or $not. A period is named by its first day."
    ),
]
_Limit = Annotated[int | None, Field(ge=1, description="The most rows. The server has a cap too.")]


class Arguments(BaseModel):
    # An ignored `filter` would give a plausible wrong number.
    model_config = ConfigDict(extra="forbid")


class ListMetrics(Arguments):
    """List the metrics, each with its meaning. Start here."""


class DescribeMetric(Arguments):
    """Say how a metric is defined, which dimensions it can be grouped and filtered by, and which
    source columns it comes from."""

    metric: str


class DimensionValues(Arguments):
    """List the values that a dimension has, to spell a filter correctly."""

    dimension: str
    metric: str | None = Field(None, description="Look only where this metric is read from.")
    where: _Where = []
    limit: _Limit = None


class QueryMetrics(Arguments):
    """Compute metrics, in total or by dimensions. Decimals come as text, with every digit.

    Ask for the total or ratio that you need: adding up or averaging these rows can be wrong.
    """

    metrics: _Names = Field(description="Names from list_metrics.")
    by: _Names = Field([], description="Dimensions. day, week, month, quarter or year is a period.")
    where: _Where = []
    grain: TimeGrain | None = Field(None, description="Group each date in `by` by this period.")
    order_by: _Documents = Field(
        [],
        description="Such as 'revenue desc'.",
        validation_alias=AliasChoices("order_by", "order-by"),
    )
    limit: _Limit = None
    fill: bool = Field(False, description="A row for each period, with 0 for a sum or a count.")
    rows: bool = Field(False, description="List the rows behind the numbers, in place of them.")

    def request(self) -> MetricRequest:
        return read_request(**{name: getattr(self, name) for name in QueryMetrics.model_fields})


class ExplainMetrics(QueryMetrics):
    """Show the SQL that query_metrics would run, and how each number comes about. Nothing runs."""

    dialect: str | None = Field(None, description=f"The engine: {', '.join(DIALECT_NAMES)}.")


class CheckSpecs(Arguments):
    """Report every error and warning in the project's specs, each with its place and a fix."""
