"""From a scan's rows to one row for each group. Each kind of metric has a module here."""

from bloomery_core.ir.metric_kinds import Balance, Conversion, Running, Total
from bloomery_core.metrics.planner.aggregation import Aggregation
from bloomery_core.metrics.planner.kinds import balance, conversion, running, total
from bloomery_core.metrics.planner.timeline import Horizon


def totals_of(part: Aggregation, horizon: Horizon) -> str:
    """The name of a CTE with the scan's groups, and a column for each of its operands."""
    match kind := part.scan.operands[0].kind:
        case Total():
            return total.totals(part)
        case Balance():
            return balance.totals(part, kind)
        case Running():
            return running.totals(part, kind, horizon)
        case Conversion():
            return conversion.totals(part, kind)
