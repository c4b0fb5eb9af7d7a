"""A scan is one read of a mart or a rollup, for the measures that can share it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.dimensions import bucket_of, roles_of
from bloomery_core.ir.marts import Bucket, Mart, MartColumn
from bloomery_core.ir.metrics import Measure, Metric, Reach, Rollup
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Const, Ref
from bloomery_core.lower import sql
from bloomery_core.lower.terms import bucket
from bloomery_core.planner.coverage import Coverage, Shape
from bloomery_core.planner.errors import AmbiguousDimension, InvalidRequest
from bloomery_core.planner.request import Op

_BOUNDED_ABOVE = (Op.EQ, Op.IN, Op.LT, Op.LTE)
# Weeks straddle months, so only days make weeks, and weeks make nothing.
_MADE_FROM = {
    "week": ("day",),
    "month": ("day",),
    "quarter": ("month", "day"),
    "year": ("quarter", "month", "day"),
}


@dataclass(frozen=True)
class Operand:
    """A measure as the request needs it: now, or behind some offsets."""

    metric: Metric
    measure: Measure
    offsets: tuple[Reach, ...]
    column: str
    may_count_none: bool = False
    """A filtered count that is 0, not NULL, in a group whose matching rows hold only NULLs.

    Only a scan of just those rows can tell such a group from one that the filter emptied.
    """


@dataclass(frozen=True)
class Scan:
    mart: Mart
    operands: tuple[Operand, ...]
    """With the same offsets. One that is not plain, or that may count none, is alone."""
    groups: dict[str, MartColumn]
    """The requested dimensions, by their names in the SQL."""
    clauses: dict[int, tuple[MartColumn, ...]]
    """What each filter tests, by its position among the request's clauses."""
    role: str | None = None
    """The date role that a window or an offset runs along."""
    period_clauses: tuple[int, ...] = ()
    """The filters on that role. They pick the periods shown, where the others pick rows."""
    has_end: bool = False
    """Whether those filters set a last period."""
    rollup: Rollup | None = None

    @property
    def source(self) -> str:
        return (self.rollup or self.mart).name

    @property
    def measure(self) -> Measure:
        return self.operands[0].measure

    @property
    def offsets(self) -> tuple[Reach, ...]:
        return self.operands[0].offsets

    @cached_property
    def periods(self) -> dict[str, MartColumn]:
        """The groups that are buckets of `role`."""
        groups = self.groups.items()
        return {name: each for name, each in groups if self.role and role_of(each) == self.role}

    def read(self, name: str) -> exp.Expr:
        """A column of the mart, from the table that is read."""
        stored = _stored_as(self.mart.column_named[name], self.rollup) if self.rollup else name
        assert stored, "a rollup is chosen only if it has every column"
        if stored == name:
            return sql.column(name)
        return bucket(sql.column(stored), types.DATE, grain_of(self.mart.column_named[name]))


def scans_of(
    ir: ProjectIR, coverage: Coverage, operands: Iterable[Operand], aliases: list[str]
) -> Iterator[Scan]:
    shared: dict[object, list[Operand]] = {}
    for operand in operands:
        mart = coverage.carriers[operand.metric.name]
        can_share = operand.measure.is_plain and not operand.may_count_none
        key = (mart.name, operand.offsets) if can_share else operand.column
        shared.setdefault(key, []).append(operand)
    for members in shared.values():
        mart = coverage.carriers[members[0].metric.name]
        columns = (each.columns[mart.name] for each in coverage.dimensions)
        clauses = (tuple(each.columns[mart.name] for each in one) for one in coverage.clauses)
        groups = dict(zip(aliases, columns, strict=True))
        scan = Scan(mart, tuple(members), groups, dict(enumerate(clauses)))
        if scan.offsets or scan.measure.cumulative:
            scan = _along_a_role(scan, coverage.shape)
        yield replace(scan, rollup=_smallest_rollup(ir, scan))


def counts_optional_values(ir: ProjectIR, metric: Metric, measure: Measure) -> bool:
    if measure.agg not in ("count", "count_distinct") or isinstance(measure.value, Const):
        return False
    entity = ir.entity_named[metric.grain or ""]
    present = {*entity.key, *(each.name for each in entity.fields if each.required)}
    return not (isinstance(measure.value, Ref) and measure.value.name in present)


def role_of(column: MartColumn) -> str | None:
    return column.origin.role if isinstance(column.origin, Bucket) else None


def grain_of(column: MartColumn) -> str:
    assert isinstance(column.origin, Bucket)
    return column.origin.grain


def _along_a_role(scan: Scan, shape: Shape) -> Scan:
    """A grouping settles the role, or else a filter does. A policy only ever picks rows."""
    clauses = list(scan.clauses.items())[shape.has_policy :]
    filters = {n: {*map(role_of, columns)} for n, columns in clauses}
    roles = {role for role in map(role_of, scan.groups.values()) if role}
    roles = roles or {role for tested in filters.values() for role in tested if role}
    name = scan.operands[0].metric.name
    if len(roles) != 1:
        choices = sorted(roles or roles_of(scan.mart))
        raise AmbiguousDimension(
            f"'{name}' is read {'at an offset' if scan.offsets else 'over a window'} along one "
            f"date role, and the request has {', '.join(sorted(roles)) or 'none'}",
            hint="group by just one, as with " + " or ".join(f"'{role}_day'" for role in choices),
        )
    (role,) = roles
    if any(role in tested and len(tested) > 1 for tested in filters.values()):
        raise InvalidRequest(
            f"for '{name}', a filter on the role '{role}' picks periods and any other picks "
            "rows, so one OR cannot hold both",
            hint="make two requests",
        )
    period_clauses = tuple(n for n, tested in filters.items() if role in tested)
    has_end = any(all(op in _BOUNDED_ABOVE for _, op in shape.clauses[n]) for n in period_clauses)
    return replace(scan, role=role, period_clauses=period_clauses, has_end=has_end)


def _smallest_rollup(ir: ProjectIR, scan: Scan) -> Rollup | None:
    if scan.operands[0].may_count_none:
        return None
    needed = [*scan.groups.values(), *(each for one in scan.clauses.values() for each in one)]
    if scan.role:
        needed.append(bucket_of(scan.mart, scan.role, "day"))
    wanted = {operand.metric.name for operand in scan.operands}
    able = (
        rollup
        for rollup in ir.rollups
        if rollup.of == scan.mart.name
        and wanted <= {each.name for each in rollup.measures}
        and all(_stored_as(column, rollup) for column in needed)
    )
    return min(able, key=lambda rollup: len(rollup.keep), default=None)


def _stored_as(column: MartColumn, rollup: Rollup) -> str | None:
    """The rollup's column that is `column`, or a finer bucket that determines it."""
    role = role_of(column)
    finer = [f"{role}_{grain}" for grain in _MADE_FROM.get(grain_of(column), ())] if role else []
    kept = {each.name for each in rollup.keep}
    return next((name for name in (column.name, *finer) if name in kept), None)
