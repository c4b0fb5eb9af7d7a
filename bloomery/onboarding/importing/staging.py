"""Reads a query that only renames, casts and scales the columns of one table as a mapping."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

from bloomery.onboarding.importing.drafts import Yaml
from bloomery_core.base import types
from bloomery_core.base.types import LogicalType
from bloomery_core.facts.expressions import CONVERSIONS
from bloomery_core.ir.queries import Body, Named, Query, Select, Stored, TableColumn
from bloomery_core.ir.terms import Call, Const, Term, rewritten

_WITH_A_LITERAL = ("multiply", "divide", "round", "coalesce", "nullif")


class _NoMapping(Exception):
    pass


def mapped_fields(query: Query) -> dict[str, Yaml] | None:
    """None for a query that does more."""
    try:
        columns = _inlined(query.body, {cte.name: cte.body for cte in query.ctes})
        return {name: {"type": str(v.type), **_filled(name, v)} for name, v in columns.items()}
    except _NoMapping:
        return None


def plain_field(name: str, of: LogicalType) -> Yaml:
    return {"type": str(of), **_read(name, name)}


def source_column(name: str, field: Yaml) -> str:
    return str(field.get("from", name)).removeprefix("$.").strip("$[']").lower()


def _inlined(body: Body, ctes: Mapping[str, Body]) -> dict[str, Term]:
    if not isinstance(body, Select) or len(body.joins) != 1 or body.group is not None:
        raise _NoMapping
    if body.where or body.qualify or body.is_distinct or body.is_cut:
        raise _NoMapping
    rows = body.joins[0].rows
    if isinstance(rows, Stored):
        return dict(body.columns)
    if not isinstance(rows, Named | Select):
        raise _NoMapping
    below = _inlined(ctes[rows.name] if isinstance(rows, Named) else rows, ctes)

    def inline(term: Term) -> Term | None:
        return below.get(term.name) if isinstance(term, TableColumn) else None

    return {name: rewritten(value, inline) for name, value in body.columns}


def _filled(name: str, value: Term) -> Yaml:
    calls: list[Call] = []
    start = value
    while type(start) is Call and start.args:
        calls.insert(0, start)
        start = start.args[0]
    only_converts = all(each.op in CONVERSIONS for each in calls)
    if isinstance(start, Const) and start.value is None and only_converts:
        return {"expr": f"CAST(NULL AS {value.type})"}
    if isinstance(start, Const) and not calls:
        return {"value": _literal(start)}
    if not isinstance(start, TableColumn):
        raise _NoMapping
    if any(each.op in ("parse", "fit") and not each.fallible for each in calls):
        raise _NoMapping  # TRY_CAST
    # A field with no chain converts a value as its text would, and 'true' is no number.
    if not calls or (only_converts and len(calls) == 1 and start.type != types.BOOL):
        return _read(name, start.name)
    is_text = start.type == types.STRING or calls[0].op == "to_float"
    links = [] if is_text else [*_conversion(start.type)]
    for call, following in zip(calls, [*calls[1:], None], strict=True):
        if not (call.op == "to_text" and following and following.op == "parse"):
            links += _links(call)
    return {**_read(name, start.name), "transform": links}


def _read(field: str, column: str) -> Yaml:
    if column.isidentifier() and column == column.lower():
        return {} if field == column else {"from": f"$.{column}"}
    return {"from": "$['" + column.replace("\\", "\\\\").replace("'", "\\'") + "']"}


def _links(call: Call) -> Iterator[object]:
    if call.op in CONVERSIONS:
        yield from _conversion(call.type)
    elif call.op in ("lower", "upper", "abs"):
        yield call.op
    elif call.op in _WITH_A_LITERAL and len(call.args) == 2:
        yield {call.op: _literal(call.args[1])}
    else:
        raise _NoMapping


def _conversion(to: LogicalType) -> Iterator[object]:
    if isinstance(to, types.DecimalType):
        yield {"to_decimal": [to.precision, to.scale]}
    elif to in (types.STRING, types.INT, types.FLOAT, types.BOOL):
        yield f"to_{to}"
    else:
        raise _NoMapping


def _literal(term: Term) -> object:
    if isinstance(term, Call) and term.op in ("to_float", "rescale"):
        return _literal(term.args[0])
    if not isinstance(term, Const) or not isinstance(term.value, str | int | Decimal):
        raise _NoMapping
    return f"{term.value:f}" if isinstance(term.value, Decimal) else term.value
