"""Reads the arguments of a question. The command line and the MCP server spell them alike."""

import json
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from bloomery_core.metrics.planner.documents import parse_filter_json, parse_sort_json
from bloomery_core.metrics.planner.errors import InvalidRequest
from bloomery_core.metrics.planner.filters import Untyped
from bloomery_core.metrics.planner.request import (
    MetricRequest,
    Op,
    OrderSpec,
    RowPolicy,
    TimeGrain,
)

Document = str | Mapping[str, Any]
"""A JSON object, or its text."""

_EXAMPLES = {"where": '{"status": "paid"}', "order_by": '{"revenue": "desc"}'}


class BadArgument(InvalidRequest):
    """An argument cannot be read at all."""

    def __init__(self, argument: str, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.argument = argument


def read_request(
    metrics: Iterable[str],
    by: Iterable[str] = (),
    where: Iterable[Document] = (),
    grain: str | None = None,
    order_by: Iterable[Document] = (),
    limit: int | None = None,
    fill: bool = False,
    rows: bool = False,
) -> MetricRequest:
    filters = (parse_filter_json(_document(each, "where")) for each in where)
    return MetricRequest(
        metrics=names_in(metrics),
        dimensions=names_in(by),
        filters=tuple(clause for clauses in filters for clause in clauses),
        time_grain=TimeGrain(grain) if grain else None,
        order_by=tuple(term for each in order_by for term in _ordering(each)),
        limit=limit,
        fill=fill,
        rows=rows,
    )


def read_policy(text: str) -> RowPolicy:
    words = text.split(maxsplit=2)
    if len(words) < 3 or words[1] not in tuple(Op):
        message = f"write 'DIMENSION OP VALUE', where OP is one of {', '.join(Op)}"
        raise BadArgument("policy", message)
    dimension, op, value = words[0], Op(words[1]), words[2].strip()
    if op == Op.IS_NULL:
        return RowPolicy(dimension, op, {"true": True, "false": False}.get(value.lower(), value))
    values = names_in([value]) if op in (Op.IN, Op.NOT_IN) else (value,)
    return RowPolicy(dimension, op, tuple(map(Untyped, values)))


def names_in(lists: Iterable[str]) -> tuple[str, ...]:
    """Each list has commas between its items."""
    return tuple(item.strip() for text in lists for item in text.split(",") if item.strip())


def _document(given: Document, argument: str) -> Any:
    if not isinstance(given, str):
        return given
    try:
        return json.loads(given, parse_float=Decimal, object_pairs_hook=_without_repeats)
    except (ValueError, ArithmeticError, RecursionError) as error:
        hint = f"write {argument} as an object, such as {_EXAMPLES[argument]}"
        raise BadArgument(argument, f"cannot read this JSON: {error}", hint) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep only the last of two conditions on one dimension."""
    document: dict[str, Any] = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"'{key}' comes twice; put both conditions in one object")
        document[key] = value
    return document


def _ordering(given: Document) -> tuple[OrderSpec, ...]:
    if not isinstance(given, str) or given.lstrip().startswith("{"):
        return parse_sort_json(_document(given, "order_by"))
    terms = []
    for item in names_in([given]):
        match = re.fullmatch(r"-(\w+)|(\w+)(?:[\s:]+(asc|desc))?", item, re.IGNORECASE)
        if not match:
            raise BadArgument("order_by", f"write '{item}' as a name, then asc or desc if you like")
        is_descending = match[1] or (match[3] or "").lower() == "desc"
        terms.append(OrderSpec(match[1] or match[2], "desc" if is_descending else "asc"))
    return tuple(terms)
