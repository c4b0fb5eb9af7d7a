"""A scan is one read of a mart or a rollup, for the measures that can share it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from bloomery_core.ir.calendar import GRAINS, Calendar
from bloomery_core.ir.dimensions import bucket_of, role_of, roles_of, snapshot_dates
from bloomery_core.ir.marts import Bucket, Mart, MartColumn
from bloomery_core.ir.metric_kinds import (
    REAGGREGATED_BY,
    AllTime,
    Balance,
    Conversion,
    Measure,
    MeasureKind,
    Reach,
    Running,
    Total,
)
from bloomery_core.ir.metrics import Metric, Rollup
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.terms import Const, Ref
from bloomery_core.lower import sql
from bloomery_core.lower.calendar import period_start
from bloomery_core.metrics.planner.coverage import NOTHING, Coverage, Omitted, Shape
from bloomery_core.metrics.planner.errors import AmbiguousDimension, InvalidRequest


@dataclass(frozen=True, eq=False)
class Operand:
    """A measure or a conversion as the request needs it: now, or behind some offsets."""

    metric: Metric
    measure: MeasureKind
    """That whose rows are read: its own definition, or a conversion's `from`."""
    column: str
    offsets: tuple[Reach, ...] = ()
    omitted: Omitted = NOTHING
    may_count_none: bool = False
    """A filtered count that is 0, not NULL, in a group whose matching rows hold only NULLs.

    Only a scan of just those rows can tell such a group from one that the filter emptied.
    """

    @property
    def kind(self) -> MeasureKind | Conversion:
        kind = self.metric.definition
        return kind if isinstance(kind, Conversion) else self.measure


@dataclass(frozen=True)
class Scan:
    mart: Mart
    operands: tuple[Operand, ...]
    """Totals with the same offsets and omissions. Any other operand is alone."""
    groups: dict[str, MartColumn]
    """The requested dimensions, by their names in the SQL."""
    clauses: dict[int, tuple[MartColumn, ...]]
    """What each filter tests, by its position among the request's clauses."""
    role: str | None = None
    """The date role that a window or an offset runs along."""
    period_clauses: tuple[int, ...] = ()
    """The filters on that role. They pick the periods shown, where the others pick rows."""
    end_clauses: tuple[int, ...] = ()
    """Those of them that set a last period."""
    late_clauses: tuple[int, ...] = ()
    """The filters that wait until a semi-additive measure has picked its dates."""
    rollup: Rollup | None = None
    target: "Scan | None" = None
    """The rows that a conversion ends in. Only the policy picks among them."""
    is_target: bool = False

    @property
    def source(self) -> str:
        return (self.rollup or self.mart).name

    @property
    def measure(self) -> MeasureKind:
        return self.operands[0].measure

    @property
    def offsets(self) -> tuple[Reach, ...]:
        return self.operands[0].offsets

    @property
    def has_end(self) -> bool:
        return bool(self.end_clauses)

    @property
    def omitted(self) -> Omitted:
        return self.operands[0].omitted

    @property
    def is_over_all_time(self) -> bool:
        return isinstance(self.measure, Running) and isinstance(self.measure.window, AllTime)

    @property
    def runs_by_period(self) -> bool:
        """Whether each value is the total of all the periods so far, so that no day matters."""
        if not _is_total_so_far(self) or self.period_clauses or len(self.periods) != 1:
            return False
        (grain,) = map(grain_of, self.periods.values())
        is_even = grain == "week" or not self.calendar.is_in_weeks(grain)
        return is_even and self.measure.agg in (*REAGGREGATED_BY, "count_distinct")

    @property
    def finest_period(self) -> str | None:
        grains = {name: GRAINS.index(grain_of(each)) for name, each in self.periods.items()}
        return min(grains, key=grains.__getitem__, default=None)

    @property
    def calendar(self) -> Calendar:
        origin = bucket_of(self.mart, self.role or "", "day").origin
        assert isinstance(origin, Bucket)
        return origin.calendar

    @cached_property
    def periods(self) -> dict[str, MartColumn]:
        """The groups that are buckets of `role`."""
        groups = self.groups.items()
        return {name: each for name, each in groups if self.role and role_of(each) == self.role}

    def read(self, name: str) -> exp.Expr:
        """A column of the mart, from the table that is read."""
        column = self.mart.column_named[name]
        stored = _stored_as(column, self.rollup) if self.rollup else name
        assert stored, "a rollup is chosen only if it has every column"
        if stored == name:
            return sql.column(name)
        origin = column.origin
        assert isinstance(origin, Bucket)
        of_type = self.mart.column_named[stored].type
        return period_start(sql.column(stored), origin.grain, origin.calendar, of_type, origin.zone)


def scans_of(
    ir: ProjectIR, coverage: Coverage, operands: Iterable[Operand], aliases: list[str]
) -> Iterator[Scan]:
    shared: dict[object, list[Operand]] = {}
    for operand in operands:
        mart = coverage.carriers[operand.metric.name]
        can_share = isinstance(operand.kind, Total) and not operand.may_count_none
        key = (mart.name, operand.offsets, operand.omitted) if can_share else operand.column
        shared.setdefault(key, []).append(operand)
    for first, *others in shared.values():
        mart = coverage.carriers[first.metric.name]
        groups = {aliases[n]: each for n, each in coverage.groups_on(mart, first.omitted).items()}
        scan = Scan(mart, (first, *others), groups, coverage.clauses_on(mart, first.omitted))
        if isinstance(first.kind, Conversion):
            scan = replace(scan, target=_target(ir, coverage, first, first.kind))
        if scan.offsets or isinstance(scan.measure, Running):
            scan = _along_a_role(scan, coverage.shape)
        if isinstance(policy := scan.measure, Balance):
            scan = replace(scan, late_clauses=tuple(_late_clauses(scan, policy, coverage.shape)))
        yield replace(scan, rollup=_smallest_rollup(ir, scan))


def _target(ir: ProjectIR, coverage: Coverage, start: Operand, conversion: Conversion) -> Scan:
    metric, mart = ir.metric_named[conversion.inputs[1].metric], mart_of(ir, conversion.to_mart)
    assert isinstance(metric.definition, Total)
    policy = coverage.clauses[: coverage.shape.has_policy]
    clauses = {n: tuple(each.columns[mart.name] for each in one) for n, one in enumerate(policy)}
    operand = Operand(metric, metric.definition, start.column)
    return Scan(mart, (operand,), {}, clauses, is_target=True)


def counts_optional_values(ir: ProjectIR, metric: Metric, measure: Measure) -> bool:
    if measure.agg not in ("count", "count_distinct") or isinstance(measure.value, Const):
        return False
    entity = ir.entity_named[metric.grain or ""]
    present = {*entity.key, *(each.name for each in entity.fields if each.required)}
    return not (isinstance(measure.value, Ref) and measure.value.name in present)


def grain_of(column: MartColumn) -> str:
    assert isinstance(column.origin, Bucket)
    return column.origin.grain


def _along_a_role(scan: Scan, shape: Shape) -> Scan:
    """A grouping settles the role, or else a filter does. A policy only ever picks rows."""
    clauses = list(scan.clauses.items())[shape.has_policy :]
    filters = {n: {*map(role_of, columns)} for n, columns in clauses}
    roles = {role for role in map(role_of, scan.groups.values()) if role}
    roles = roles or {role for tested in filters.values() for role in tested if role}
    if not roles and _is_total_so_far(scan):
        roles = {*filter(None, [scan.mart.default_role])}
    # Any other, such as a cohort's, is an ordinary dimension.
    measure = scan.measure
    snapshots = snapshot_dates(scan.mart, measure.over) if isinstance(measure, Balance) else ()
    roles = roles & {*map(role_of, snapshots)} or roles & {scan.mart.default_role} or roles
    name = scan.operands[0].metric.name
    if len(roles) != 1:
        choices = sorted(roles or roles_of(scan.mart))
        raise AmbiguousDimension(
            f"'{name}' is read {'at an offset' if scan.offsets else 'over a window'} along one "
            f"date role, and the request has {', '.join(sorted(roles)) or 'none'}",
            hint="group by just one, as with "
            + " or ".join(f"'{role}_day'" for role in choices)
            + ", or mark one `default: true`" * (not scan.mart.default_role),
        )
    (role,) = roles
    if any(role in tested and len(tested) > 1 for tested in filters.values()):
        raise InvalidRequest(
            f"for '{name}', a filter on the role '{role}' picks periods and any other picks "
            "rows, so one OR cannot hold both",
            hint="make two requests",
        )
    period_clauses = tuple(n for n, tested in filters.items() if role in tested)
    end_clauses = shape.bounding(period_clauses, is_last=True)
    return replace(scan, role=role, period_clauses=period_clauses, end_clauses=end_clauses)


def _is_total_so_far(scan: Scan) -> bool:
    """Whether it means something with no period at all."""
    measure = scan.measure
    is_at_the_end = isinstance(measure, Running) and measure.period_agg == "last"
    return scan.is_over_all_time and is_at_the_end and not scan.offsets


def _late_clauses(scan: Scan, policy: Balance, shape: Shape) -> Iterator[int]:
    """Grouping by anything but time leaves the dates as they are, so filtering by it must too."""
    dates = snapshot_dates(scan.mart, policy.over)
    for n, columns in list(scan.clauses.items())[shape.has_policy :]:
        if n in scan.period_clauses or dates.issuperset(columns):
            continue
        if not dates.isdisjoint(columns):
            raise InvalidRequest(
                f"for '{scan.operands[0].metric.name}', a filter on the date applies before its "
                "snapshots are picked and any other after, so one OR cannot hold both",
                hint="make two requests",
            )
        yield n


def _smallest_rollup(ir: ProjectIR, scan: Scan) -> Rollup | None:
    if scan.operands[0].may_count_none or scan.target:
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
    """The rollup's column that is `column`, or a finer one that determines it."""
    finer = []
    if isinstance(origin := column.origin, Bucket):
        grains = reversed(origin.calendar.grains)
        nested = (each for each in grains if origin.calendar.nests(each, origin.grain))
        finer = [*(f"{origin.role}_{each}" for each in nested), origin.column]
    kept = {each.name for each in rollup.keep}
    return next((name for name in (column.name, *finer) if name in kept), None)
