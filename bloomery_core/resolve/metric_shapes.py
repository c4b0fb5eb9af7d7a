"""Whether a metric's keys make up one kind of metric."""

from collections.abc import Callable, Iterator

from bloomery_core.base.errors import (
    GuardrailError,
    InvalidMetricShape,
    NonAdditiveWithoutComponents,
)
from bloomery_core.base.location import Location
from bloomery_core.spec.metrics import PER_ROW_AGGREGATES, MetricSpec

_OF_MEASURES = ("agg", "p", "expr", "filter", "semi_additive", "cumulative", "flow", "per_row")
_ADDITIVITY_OF_COMPOSITES = {"ratio": "ratio", "derived": "non_additive", "conversion": "ratio"}


def is_outline(spec: MetricSpec, grain: str | None) -> bool:
    """A measure that is named but not yet complete. It may stay so until a mart lists it."""
    is_measure = spec.additivity in ("additive", "distinct_count") and not (
        _composite_keys(spec) or spec.semi_additive
    )
    return is_measure and not (grain and spec.agg and (spec.expr or spec.agg == "count"))


def shape_refusals(
    name: str, spec: MetricSpec, place: Callable[[str], Location]
) -> Iterator[GuardrailError]:
    if spec.additivity == "non_additive" and not (_composite_keys(spec) or spec.agg):
        yield NonAdditiveWithoutComponents(
            f"'{name}' is called non_additive, and has nothing to be computed from",
            at=place("additivity"),
            hint="give it a `ratio` or `derived` over other metrics",
        )
        return
    faults = _composite_faults(spec) if _composite_keys(spec) else _measure_faults(spec)
    for key, fault, hint in (*faults, *_unused_mixed_inputs(spec)):
        yield InvalidMetricShape(f"the metric '{name}' {fault}", at=place(key), hint=hint)


def _composite_keys(spec: MetricSpec) -> list[str]:
    return [key for key in _ADDITIVITY_OF_COMPOSITES if getattr(spec, key)]


def _composite_faults(spec: MetricSpec) -> Iterator[tuple[str, str, str]]:
    kind, *others = _composite_keys(spec)
    additivity = _ADDITIVITY_OF_COMPOSITES[kind]
    if others:
        yield others[0], f"has both `{kind}` and `{others[0]}`", "keep one of them"
    elif spec.additivity not in (additivity, "non_additive"):
        fault = f"is called {spec.additivity}" if spec.additivity else "has no `additivity`"
        yield "additivity", f"has `{kind}`, and {fault}", f"write `additivity: {additivity}`"
    for key in _OF_MEASURES:
        is_given = spec.p is not None if key == "p" else getattr(spec, key)
        if is_given and not (key == "expr" and _restates_its_ratio(spec)):
            fault = f"is computed from other metrics, so `{key}` has no rows to act on"
            yield key, fault, f"move `{key}` to the metrics that it reads"


def _unused_mixed_inputs(spec: MetricSpec) -> Iterator[tuple[str, str, str]]:
    if spec.mixed_inputs and not (spec.ratio or spec.derived):
        fault = "has `mixed_inputs`, which is for a ratio or a derived metric"
        yield "mixed_inputs", fault, "remove `mixed_inputs`"


def _restates_its_ratio(spec: MetricSpec) -> bool:
    operands = [part.strip() for part in (spec.expr or "").split("/")]
    ratio = spec.ratio
    return ratio is not None and operands == [ratio.numerator, ratio.denominator.metric]


def _measure_faults(spec: MetricSpec) -> Iterator[tuple[str, str, str]]:
    if spec.additivity == "ratio":
        hint = "add `ratio: {numerator: a, denominator: b}`, naming two metrics"
        yield "additivity", "is called a ratio, and has no `ratio`", hint
        return
    if spec.additivity is None:
        hint = "use additive, semi_additive, distinct_count, ratio or non_additive"
        yield "additivity", "has no `additivity`", hint
    if spec.agg is None:
        hint = "give it `agg` and `expr`, or `ratio`, or `derived`"
        yield "agg", "does not say how it is computed", hint
    elif spec.expr is None and spec.agg != "count":
        yield "agg", f"does not say what to take the {spec.agg} of", "add `expr`"
    if spec.agg == "percentile" and spec.p is None:
        yield "agg", "does not say which percentile it is", "add `p`, such as 0.9 for the 90th"
    elif spec.agg != "percentile" and spec.p is not None:
        yield "p", "has `p`, which is for a percentile", "write `agg: percentile`, or remove `p`"
    if spec.additivity == "semi_additive" and not spec.semi_additive:
        hint = "add `semi_additive: {over: a date, rule: last}`"
        yield "additivity", "is called semi_additive, and does not say over what", hint
    elif spec.semi_additive and spec.additivity not in ("semi_additive", None):
        hint = "write `additivity: semi_additive`, or remove the rule"
        yield "semi_additive", f"has a semi-additive rule, and is called {spec.additivity}", hint
    elif spec.semi_additive and spec.cumulative:
        fault = "cannot be summed over time, which is what `cumulative` does"
        yield "cumulative", fault, "accumulate the movements, not the balances"
    if spec.flow and (spec.additivity, spec.agg) != ("additive", "sum"):
        yield "flow", "has `flow`, which is for an additive sum", "remove `flow`"
    if spec.per_row and spec.agg and spec.agg not in (*PER_ROW_AGGREGATES, "percentile"):
        fault = f"is a {spec.agg}, which is the same however often a value is repeated"
        yield "per_row", fault, "remove `per_row`"
