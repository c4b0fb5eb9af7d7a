"""What sets an entity's last build apart from its earlier ones.

The yardsticks are medians and high quantiles, so that one odd build does not become the norm.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from math import sqrt
from statistics import median
from typing import Literal

from bloomery.health.history import BuildCounts

Builds = Sequence[BuildCounts]

_ENOUGH = 3
"""Earlier builds, before a habit is believed."""
_FORECASTS = 5
_LEAST_CHANGE = 0.2
_LEAST_RISE = 0.01


@dataclass(frozen=True)
class Finding:
    """Something that needs attention."""

    kind: Literal[
        "unbuilt", "blocked", "late", "stale", "rows", "rejects", "rule", "deduped", "excluded"
    ]
    message: str


def unusual(builds: Builds, now: datetime) -> Iterator[Finding]:
    """`builds` has the oldest first."""
    if len(builds) < 2:
        return
    yield from _lateness(builds, now)
    yield from _volume(builds)
    if rise := _rise([(each.rejects, each.evaluated) for each in builds]):
        yield Finding("rejects", rise.format("were rejected"))
    for rule in builds[-1].failed:
        judged = [each for each in builds if rule in each.failed]
        if rise := _rise([(each.failed[rule], each.evaluated) for each in judged]):
            yield Finding("rule", rise.format(f"broke {rule}"))
    if rise := _rise([(each.deduped, each.read) for each in builds]):
        yield Finding("deduped", rise.format("were duplicates"))
    if rise := _rise([(each.excluded, each.read) for each in builds]):
        yield Finding("excluded", rise.format("were excluded"))


def in_words(duration: timedelta) -> str:
    """Roughly, in the units that specs use."""
    minutes = max(duration // timedelta(minutes=1), 0)
    if minutes >= 48 * 60:
        return f"{minutes // (24 * 60)}d"
    return f"{minutes // 60}h" if minutes >= 120 else f"{minutes}min"


def _gaps(builds: Builds) -> list[timedelta]:
    return [later.built_at - earlier.built_at for earlier, later in pairwise(builds)]


def _usual_gap(builds: Builds) -> timedelta:
    return sorted(_gaps(builds))[(len(builds) - 1) // 2]


def _lateness(builds: Builds, now: datetime) -> Iterator[Finding]:
    gaps, age = _gaps(builds), now - builds[-1].built_at
    is_scheduled = len(gaps) >= _ENOUGH and sum(gaps, timedelta()) >= timedelta(hours=4)
    # The longest gap is that of a weekend, where builds rest then.
    if is_scheduled and age > max(2 * _usual_gap(builds), 1.25 * max(gaps), timedelta(hours=1)):
        usually = in_words(_usual_gap(builds))
        yield Finding(
            "late", f"the last build was {in_words(age)} ago; usually one every {usually}"
        )


def _volume(builds: Builds) -> Iterator[Finding]:
    *past, rows = (each.rows for each in builds)
    steps = [later - earlier for earlier, later in pairwise(past)]
    has_habit = len(past) >= _ENOUGH
    growth = median(steps) if has_habit else 0
    recent = enumerate(reversed(past[-_FORECASTS if has_habit else -1 :]), 1)
    expected = max(median(count + growth * ago for ago, count in recent), 0)
    swing = _high([abs(step - growth) for step in steps]) if has_habit else 0
    leeway = max(3 * swing, _LEAST_CHANGE * expected, 2 * sqrt(expected + 1))
    if rows < expected - leeway or (has_habit and rows > expected + leeway):
        yield Finding("rows", f"it has {rows:,} rows, where about {expected:,.0f} were expected")
    elif len(steps) >= _ENOUGH and min(steps) > 0 and builds[-1].read == builds[-2].read:
        is_repeat = _gaps(builds)[-1] < max(_usual_gap(builds) / 2, timedelta(minutes=10))
        if not is_repeat:
            yield Finding("rows", f"no row arrived; usually a build adds about {growth:,.0f}")


def _rise(shares: Sequence[tuple[int, int]]) -> str | None:
    """A sentence with a hole for its verb, if the last build's share is far above the usual."""
    if found := _outlier(shares, "rows"):
        return found
    # Where rows only accumulate, a bad delivery is lost among all that came before it.
    added = [(part - had, whole - was) for (had, was), (part, whole) in pairwise(shares)]
    accumulates = len(added) >= _ENOUGH and all(0 <= part <= whole for part, whole in added)
    return _outlier(added, "new rows") if accumulates else None


def _outlier(shares: Sequence[tuple[int, int]], noun: str) -> str | None:
    *earlier, (part, whole) = shares
    if not (whole and (past := [some / of for some, of in earlier if of])):
        return None
    share, high = part / whole, _high(past)
    # Twice as many; or, of a share too large for that, half of what was left.
    is_far = share >= max(min(2 * high, (1 + high) / 2), high + _LEAST_RISE)
    if not is_far or part - high * whole <= 2 * sqrt(high * (1 - high) * whole):
        return None
    return f"{part:,} of {whole:,} {noun} {{}} ({share:.1%}); usually {median(past):.1%}"


def _high(values: Sequence[float]) -> float:
    """The value that four in five do not exceed."""
    return sorted(values)[(4 * len(values) - 1) // 5]
