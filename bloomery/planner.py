"""Request-time planning: a metric request in, SQL out."""

from bloomery_core.metrics.planner.documents import (
    parse_filter_json,
    parse_page_json,
    parse_sort_json,
)
from bloomery_core.metrics.planner.errors import KNOWN_UNSUPPORTED
from bloomery_core.metrics.planner.plan import (
    BranchSource,
    ColumnDescriptor,
    ColumnRole,
    Explanation,
    MeasureExplanation,
    QueryPlan,
)
from bloomery_core.metrics.planner.planner import MetricFlowPlanner
from bloomery_core.metrics.planner.request import (
    AnyOf,
    Clause,
    MetricRequest,
    Op,
    OrderDirection,
    OrderSpec,
    Predicate,
    RowPolicy,
    Scalar,
    TimeGrain,
)

__all__ = [
    "KNOWN_UNSUPPORTED",
    "AnyOf",
    "BranchSource",
    "Clause",
    "ColumnDescriptor",
    "ColumnRole",
    "Explanation",
    "MeasureExplanation",
    "MetricFlowPlanner",
    "MetricRequest",
    "Op",
    "OrderDirection",
    "OrderSpec",
    "Predicate",
    "QueryPlan",
    "RowPolicy",
    "Scalar",
    "TimeGrain",
    "parse_filter_json",
    "parse_page_json",
    "parse_sort_json",
]
