"""Where a mart cannot be kept as its spec asks, it is built whole. Its rows are the same."""

from bloomery_core.ir.marts import Mart
from bloomery_core.ir.node import Materialization
from bloomery_core.ir.project import ProjectIR

MAX_COMPARED_COLUMNS = 100
"""One expression compares them all, and Trino compiles no longer one."""


def kept_as(mart: Mart, ir: ProjectIR) -> Materialization:
    return Materialization.FULL if why_built_whole(mart, ir) else mart.materialization


def why_built_whole(mart: Mart, ir: ProjectIR) -> str | None:
    """None for a mart that is kept as it asks."""
    if mart.materialization == Materialization.VIEW and mart.reads_run_date:
        return "it reads run_date, and a view would keep the date on which it was made"
    if not mart.materialization.is_incremental:
        return None
    base = ir.entity_named[mart.base]
    if base.step and (loose := [n for n in base.key if not base.field_named[n].required]):
        return f"its key '{loose[0]}' may be NULL, so a stored row could not be found again"
    if len(mart.columns) > MAX_COMPARED_COLUMNS:
        return f"it has over {MAX_COMPARED_COLUMNS} columns to compare with the stored ones"
    return None
