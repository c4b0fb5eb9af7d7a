"""The calendar, and the metrics that need a fiscal year of it."""

from collections.abc import Iterator

from bloomery_core.base.errors import MissingReference
from bloomery_core.base.location import Location
from bloomery_core.ir.calendar import FISCAL_BUCKETS, Calendar, unit_of
from bloomery_core.ir.metric_kinds import Running, Span, StartOf
from bloomery_core.ir.metrics import inputs_of
from bloomery_core.ir.project import ProjectIR
from bloomery_core.spec.calendar import CalendarSpec


def resolve_calendar(spec: CalendarSpec | None) -> Calendar:
    if spec is None:
        return Calendar()
    return Calendar(
        week_start=spec.week_start,
        fiscal_year_start=spec.fiscal_year_start,
        pattern=tuple(map(int, spec.pattern.split("-"))) if spec.pattern else (),
        at=spec.at(),
    )


def missing_fiscal_year(ir: ProjectIR) -> Iterator[MissingReference]:
    if ir.calendar.fiscal_year_start:
        return
    for metric in ir.metrics:
        reaches: list[tuple[object, Location]] = [(e.offset, e.at) for e in inputs_of(metric)]
        if isinstance(metric.definition, Running):
            reaches.append((metric.definition.window, metric.definition.at))
        for reach, at in reaches:
            if isinstance(reach, Span | StartOf) and reach.grain in FISCAL_BUCKETS:
                yield MissingReference(
                    f"'{metric.name}' goes by the {reach.grain}, and no fiscal year is declared",
                    at=at,
                    hint="add `calendar: {fiscal_year_start: february}` to a document of metrics, "
                    f"or write `{unit_of(reach.grain)}`",
                )
