"""Conversion rates, over two measures that are already resolved."""

from collections.abc import Mapping

from bloomery_core.base import types
from bloomery_core.base.errors import InvalidMetricShape, MissingReference, suggest
from bloomery_core.base.location import Location
from bloomery_core.ir.marts import Mart, MartColumn
from bloomery_core.ir.metric_kinds import Conversion, MetricInput, Total
from bloomery_core.ir.metrics import Metric
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.shared_dimensions import default_time, equivalents, members
from bloomery_core.resolve.measures import span_of
from bloomery_core.spec.metrics import ConversionSpec

_OWN_KEYS = ("id", "key", "pk", "uuid", "guid")


def resolve_conversion(
    spec: ConversionSpec, ir: ProjectIR, resolved: Mapping[str, Metric]
) -> Conversion:
    start = MetricInput(alias="from", metric=spec.from_, at=spec.at("from"))
    end = MetricInput(alias="to", metric=spec.to, at=spec.at("to"))
    starts, ends = (_dated_marts(ir, resolved[each.metric], each.at) for each in (start, end))
    things = _things(ir, spec.by, [*starts, *ends], spec.at("by"))
    starts, ends = (_having(marts, things, spec) for marts in (starts, ends))
    wanted = things[ends[0].name]
    for mart in starts:
        if (column := things[mart.name]).type != wanted.type or column.type == types.VARIANT:
            raise InvalidMetricShape(
                f"'{spec.by}' cannot be matched: it is {column.type} on the mart {mart.name}, "
                f"and {wanted.type} on {ends[0].name}",
                at=spec.at("by"),
                hint="declare both with one type, which is no variant",
            )
    for mart in starts:
        _require_same_things(ir, (mart, things[mart.name]), (ends[0], wanted), spec)
    window = span_of(spec.window)
    for mart in (*starts, ends[0]) if window.grain in ("minute", "hour") else ():
        if (time := default_time(mart)).type != types.TIMESTAMP:
            raise InvalidMetricShape(
                f"a window of {window} needs times of day, and '{time.name}' on the mart "
                f"{mart.name} is a date",
                at=spec.at("window"),
                hint="give the window in days, or make the default role from a timestamp",
            )
    return Conversion(
        inputs=(start, end),
        text=f"{spec.from_} → {spec.to}",
        by=spec.by,
        window=window,
        to_mart=ends[0].name,
        things=tuple(sorted({m.name: things[m.name].name for m in (*starts, ends[0])}.items())),
        at=spec.at(),
    )


def _require_same_things(
    ir: ProjectIR,
    start: tuple[Mart, MartColumn],
    end: tuple[Mart, MartColumn],
    spec: ConversionSpec,
) -> None:
    """`user_id` says whose it is, wherever it stands. `id` does not."""
    (mart, column), (other, theirs) = start, end
    if spec.by.lower() in _OWN_KEYS and theirs not in equivalents(ir, column, mart, other):
        raise InvalidMetricShape(
            f"'{spec.by}' on the mart {mart.name} is not the '{spec.by}' on {other.name}",
            at=spec.at("by"),
            hint="under `dimensions`, list each entity's field for who converts, and name that",
        )


def _dated_marts(ir: ProjectIR, metric: Metric, at: Location) -> list[Mart]:
    """Those that carry `metric`, and can say when each of its rows happened."""
    if not isinstance(metric.definition, Total):
        raise InvalidMetricShape(
            f"a conversion follows rows, and '{metric.name}' is no plain aggregate of rows",
            at=at,
            hint="name a metric with `agg`, and without `cumulative` or `semi_additive`",
        )
    marts = [mart_of(ir, each.name) for each in metric.marts]
    if not marts:
        raise InvalidMetricShape(
            f"no mart carries the metric '{metric.name}'",
            at=at,
            hint=f"list it under `measures` of a mart whose grain is {metric.grain}",
        )
    if dated := [mart for mart in marts if mart.default_role]:
        return dated
    raise InvalidMetricShape(
        f"a conversion needs the time of each row, and the mart {marts[0].name} has no default "
        "date role",
        at=at,
        hint="mark one of its date roles `default: true`",
    )


def _things(ir: ProjectIR, name: str, marts: list[Mart], at: Location) -> dict[str, MartColumn]:
    """By mart. Naming a column here says that it holds the same things wherever it has the name."""
    found = {
        mart.name: members(ir, mart, name) or [*filter(None, [mart.column_named.get(name)])]
        for mart in marts
    }
    if owner := next((mart for mart in marts if found[mart.name]), None):
        for mart in marts:
            found[mart.name] = found[mart.name] or equivalents(
                ir, found[owner.name][0], owner, mart
            )
    for mart_name, columns in found.items():
        if len(columns) > 1:
            raise InvalidMetricShape(
                f"on the mart {mart_name}, '{name}' could be any of several columns",
                at=at,
                hint="use " + " or ".join(f"'{each.name}'" for each in columns),
            )
    return {mart_name: columns[0] for mart_name, columns in found.items() if columns}


def _having(marts: list[Mart], things: dict[str, MartColumn], spec: ConversionSpec) -> list[Mart]:
    if able := [mart for mart in marts if mart.name in things]:
        return able
    raise MissingReference(
        f"the mart {marts[0].name} has no dimension '{spec.by}'",
        at=spec.at("by"),
        hint="flatten it onto that mart, or list both marts' fields under `dimensions`"
        if things
        else suggest(spec.by, marts[0].column_named),
    )
