"""Lays out the charts of the page: lines over time, or else bars. Places are in percent."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from bloomery.questions.answer import Column, formatted
from bloomery_core.base import types

MOST_LINES, MOST_BARS = 8, 30
_MOST_DATES = 6
_ADJACENT = 1.6
"""How much longer than the shortest period another can be: six retail weeks to four."""
_UNITS = (("T", 12), ("B", 9), ("M", 6), ("k", 3))


class Tick(NamedTuple):
    place: float
    text: str


class Point(NamedTuple):
    x: float
    y: float
    """From the top."""
    text: str


class Line(NamedTuple):
    name: str
    points: list[Point]
    links: list[tuple[Point, Point, bool]]
    """Each pair of neighbours, and whether periods without a value lie between them."""


class Bar(NamedTuple):
    name: str
    start: float
    length: float
    text: str
    is_negative: bool


@dataclass(frozen=True)
class Figure:
    """It has lines, or bars, or one value."""

    metric: Column
    lines: Sequence[Line] = ()
    dates: Sequence[Tick] = ()
    levels: Sequence[Tick] = ()
    bars: Sequence[Bar] = ()
    value: str | None = None
    left_out: str = ""
    """What only the table shows."""


def figures(columns: Sequence[Column]) -> Iterator[Figure]:
    groups = [each for each in columns if each.about.role == "dimension"]
    dated = (each for each in groups if isinstance(each.about.type, types.TEMPORAL))
    times = max(dated, key=lambda each: len({*each.values} - {None}), default=None)
    for metric in (each for each in columns if each.about.role == "measure" and each.values):
        if not groups:
            yield Figure(metric, value=metric.cells[0])
        elif metric.can_be_drawn:
            yield (times and _over_time(metric, times, groups)) or _bars(metric, groups)


def _bars(metric: Column, groups: Sequence[Column]) -> Figure:
    values = [float(each or 0) for each in metric.values[:MOST_BARS]]
    low = min([0, *values])
    scale = 100 / (max([0, *values]) - low or 1)
    bars = [
        Bar(_name(groups, n), (min(v, 0) - low) * scale, abs(v) * scale, metric.cells[n], v < 0)
        for n, v in enumerate(values)
    ]
    hidden = len(metric.values) - len(bars)
    return Figure(metric, bars=bars, left_out=f"{hidden:,} more" if hidden else "")


def _over_time(metric: Column, times: Column, groups: Sequence[Column]) -> Figure | None:
    """None unless there are values at two times."""
    valued = [n for n, each in enumerate(metric.values) if each is not None]
    drawn = sorted((n for n in valued if times.values[n]), key=times.values.__getitem__)
    moments = {n: _seconds(each) for n, each in enumerate(times.values) if each}
    if len({moments[n] for n in drawn}) < 2:
        return None
    every = sorted({*moments.values()})
    longest_step = _ADJACENT * min(later - earlier for earlier, later in pairwise(every))

    splits = [each for each in groups if not _is_period_of(each, times)]
    series: dict[tuple[object, ...], list[int]] = {}
    for n in drawn:
        series.setdefault(tuple(each.values[n] for each in splits), []).append(n)
    largest = sorted(series.values(), key=lambda rows: -sum(abs(metric.values[n]) for n in rows))
    # By name, so that a group keeps its colour from one figure to the next.
    kept = sorted(largest[:MOST_LINES], key=lambda rows: _name(splits, rows[0]))
    levels = _levels([float(metric.values[n]) for rows in kept for n in rows], metric)

    def x(moment: float) -> float:
        return 100 * (moment - every[0]) / (every[-1] - every[0])

    def y(value: Decimal | float) -> float:
        return 100 * (float(levels[-1]) - float(value)) / float(levels[-1] - levels[0])

    def line(rows: list[int]) -> Line:
        points = {
            n: Point(x(moments[n]), y(metric.values[n]), f"{_name(groups, n)}: {metric.cells[n]}")
            for n in rows
        }
        links = [
            (points[a], points[b], moments[b] - moments[a] > longest_step)
            for a, b in pairwise(rows)
        ]
        return Line(_name(splits, rows[0]), [*points.values()], links)

    left_out = [f"{len(largest) - len(kept):,} smaller groups"] * (len(largest) > len(kept))
    left_out += [f"rows with no {times.heading}"] * (len(valued) > len(drawn))
    return Figure(
        metric,
        lines=[*map(line, kept)],
        dates=_spaced(sorted({Tick(x(moment), times.cells[n]) for n, moment in moments.items()})),
        levels=[Tick(y(each), _short(each, metric)) for each in levels],
        left_out=" and ".join(left_out),
    )


def _is_period_of(group: Column, times: Column) -> bool:
    """Whether it is `times`, or a longer period that holds them, and so splits no line."""
    pairs = {*zip(times.values, group.values, strict=True)}
    return isinstance(group.about.type, types.TEMPORAL) and len(pairs) == len({*times.values})


def _levels(values: Sequence[float], metric: Column) -> list[Decimal]:
    """Round numbers that span the values and zero."""
    low, high = min([0, *values]), max([0, *values])
    rough = Decimal((high - low or 1) / 5)
    steps = (Decimal(each).scaleb(rough.adjusted()) for each in (1, 2, 5, 10))
    step = next(each for each in steps if each >= rough * Decimal("0.999"))
    step = max(step, Decimal(metric.about.type == types.INT))
    first, last = math.floor(Decimal(str(low)) / step), math.ceil(Decimal(str(high)) / step)
    return [step * n for n in range(first, max(last, first + 1) + 1)]


def _short(level: Decimal, metric: Column) -> str:
    style = metric.about.format or "number"
    units = (each for each in _UNITS if style != "percent" and abs(level) >= 10 ** each[1])
    unit, power = next(units, ("", 0))
    level = level.scaleb(-power)
    shown = level.scaleb(2) if style == "percent" else level
    return formatted(level, style, len(f"{shown:f}".partition(".")[2].rstrip("0")), unit)


def _spaced(ticks: Sequence[Tick]) -> list[Tick]:
    kept = [ticks[0]]
    for tick in ticks:
        if tick.place - kept[-1].place >= 100 / _MOST_DATES:
            kept.append(tick)
    return kept


def _name(groups: Sequence[Column], row: int) -> str:
    return ", ".join(each.cells[row] for each in groups)


def _seconds(moment: date) -> float:
    instant = moment if isinstance(moment, datetime) else datetime.combine(moment, time.min)
    return (instant.replace(tzinfo=None) - datetime.min).total_seconds()
