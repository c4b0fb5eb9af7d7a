"""A ratio is about one set of rows, and says what becomes of those with nothing to divide by."""

import operator
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from bloomery_core.base.errors import GuardrailError, UndeclaredRatioRows
from bloomery_core.ir.marts import Flattened
from bloomery_core.ir.metric_kinds import Measure, Ratio
from bloomery_core.ir.metrics import Metric
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.row_sets import disagreeing_operands, may_be_null
from bloomery_core.ir.terms import Call, Const, Ref, Term

_REMOVING = (Disposition.QUARANTINE, Disposition.FAIL)
_STRICT: dict[str, Callable[..., object]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
    "not": operator.not_,
    "to_float": float,
    "is_null": lambda value: False,
    "in": lambda value, *choices: value in choices,
    "between": lambda value, low, high: low <= value <= high,
}


def operands_agree(ir: ProjectIR) -> Iterator[GuardrailError]:
    for metric in ir.metrics:
        if isinstance(metric.definition, Ratio) and (refusal := disagreeing_operands(ir, metric)):
            yield refusal


def zero_rows_are_declared(ir: ProjectIR) -> Iterator[GuardrailError]:
    for metric in ir.metrics:
        ratio = metric.definition
        if not isinstance(ratio, Ratio) or ratio.includes_zero_denominator:
            continue
        numerator, denominator = ratio.inputs
        if found := _undeclared_rows(ir, ir.metric_named[denominator.metric]):
            name, nothing = found
            yield UndeclaredRatioRows(
                f"'{metric.name}' divides by the sum of '{name}', and a row where that is "
                f"{nothing} would add to {numerator.metric} but not to {denominator.metric}",
                at=denominator.at,
                hint="set `includes_zero_denominator: true` if such rows count; otherwise filter "
                f"both operands by {{dimension: {name}, op: gt, values: [0]}}, or by `ne` 0 "
                "together with `is_null` false",
            )


def _undeclared_rows(ir: ProjectIR, metric: Metric) -> tuple[str, str] | None:
    """The field that `metric` sums, and the zero or NULL that a row which it reads may hold."""
    measure = metric.definition
    if not (isinstance(measure, Measure) and measure.agg == "sum"):
        return None
    if not isinstance(measure.value, Ref):
        return None
    name = measure.value.name
    if any(_at_zero(each.condition, name) is False for each in measure.filters):
        return (name, "NULL") if may_be_null(ir, metric, name) else None
    return None if _rules_remove_zeros(ir, metric, name) else (name, "zero")


def _rules_remove_zeros(ir: ProjectIR, metric: Metric, name: str) -> bool:
    entity, field = ir.entity_named[metric.grain or ""], name
    if name not in entity.field_named:
        marts = (ir.mart_named[mart.name] for mart in metric.marts)
        origins = (mart.column_named[name].origin for mart in marts if name in mart.column_named)
        origin = next(origins, None)
        if not isinstance(origin, Flattened):
            return False
        entity, field = ir.entity_named[origin.entity], origin.field
    return all(
        any(
            rule.violation and rule.disposition in _REMOVING and _at_zero(rule.violation, field)
            for rule in mapping.rules
        )
        for mapping in entity.mappings
    )


def _at_zero(term: Term, name: str) -> Any:
    """The value of `term` on each row where `name` is zero; None if that is not certain."""
    match term:
        case Ref() if term.name == name:
            return 0
        case Const(int() | Decimal() | float() as value):
            return value
        case Call("and" | "or" as op, args):
            known, deciding = [_at_zero(arg, name) for arg in args], op == "or"
            if deciding in known:
                return deciding
            return None if None in known else not deciding
        case Call(op, args) if op in _STRICT:
            known = [_at_zero(arg, name) for arg in args]
            return None if None in known else _STRICT[op](*known)
    return None
