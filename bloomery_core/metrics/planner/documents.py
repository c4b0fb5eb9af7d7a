"""Filters, orderings and pages, from the JSON documents that a web service receives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bloomery_core.base.errors import suggest
from bloomery_core.metrics.planner import errors
from bloomery_core.metrics.planner.errors import FilterTooComplex, InvalidRequest
from bloomery_core.metrics.planner.request import (
    LIST_OPS,
    PATTERN_OPS,
    AnyOf,
    Clause,
    Op,
    OrderSpec,
    Predicate,
    check_limit,
)

MAX_DEPTH = 64

_SPELLINGS = {
    "$eq": Op.EQ,
    "$neq": Op.NE,
    "$gt": Op.GT,
    "$gte": Op.GTE,
    "$lt": Op.LT,
    "$lte": Op.LTE,
    "$in": Op.IN,
    "$nin": Op.NOT_IN,
    "$null": Op.IS_NULL,
    "$like": Op.LIKE,
    "$ilike": Op.ILIKE,
}
_OPPOSITE_PAIRS = [(Op.EQ, Op.NE), (Op.GT, Op.LTE), (Op.LT, Op.GTE), (Op.IN, Op.NOT_IN)]
_OPPOSITE = dict(_OPPOSITE_PAIRS) | {second: first for first, second in _OPPOSITE_PAIRS}

_SETS = (errors.UnsupportedSetRelation, "a dimension holds one value: use $in or $nin", None)
_TREES = (errors.UnsupportedHierarchy, "flatten the levels onto the mart, and filter one", None)
_DECLINED: dict[str, tuple[type[errors.UnsupportedFilter], str, str | None]] = {
    **dict.fromkeys(("$superset", "$subset", "$disjoint", "$overlaps"), _SETS),
    **dict.fromkeys(("$descendant_of", "$ancestor_of"), _TREES),
    "$regex": (errors.UnsupportedTextOperator, "use $like or $ilike", "like"),
    "$empty": (errors.UnsupportedTextOperator, 'use {"$eq": ""} or {"$null": true}', None),
}


@dataclass(frozen=True)
class _Group:
    is_conjunction: bool
    members: tuple["_Filter", ...]


@dataclass(frozen=True)
class _Not:
    member: "_Filter"


_Filter = Predicate | _Group | _Not


def parse_filter_json(payload: Mapping[str, object], *, clause_cap: int = 64) -> tuple[Clause, ...]:
    """A filter document as clauses that must all hold."""
    clauses = _clauses(_pushed_down(_filter(payload, depth=1), is_negated=False), clause_cap)
    return tuple(clause[0] if len(clause) == 1 else AnyOf(clause) for clause in clauses)


def _filter(document: object, depth: int) -> _Filter:
    if depth > MAX_DEPTH:
        raise FilterTooComplex(
            f"the filter is nested more than {MAX_DEPTH} levels deep",
            normalized=f">{MAX_DEPTH} levels deep",
        )
    members: list[_Filter] = []
    for key, value in _entries(document, "a filter", '{"status": "paid"}', may_be_empty=False):
        if key == "$not":
            members.append(_Not(_filter(value, depth + 1)))
        elif key in ("$and", "$or"):
            if not isinstance(value, list | tuple) or not value:
                raise InvalidRequest(f"{key} takes a list of one or more filters")
            members.append(_Group(key == "$and", tuple(_filter(each, depth + 1) for each in value)))
        elif key.startswith("$"):
            raise InvalidRequest(
                f"'{key}' does not combine filters",
                hint='use $and, $or or $not; an operator goes inside its field: {"n": {"$gt": 1}}',
            )
        else:
            members.extend(_conditions(key, value))
    return _Group(True, tuple(members))


def _conditions(dimension: str, document: object) -> Iterator[Predicate]:
    if not isinstance(document, Mapping):
        document = {"$in" if isinstance(document, list | tuple) else "$eq": document}
    what = f"the filter on '{dimension}'"
    for spelling, operand in _entries(document, what, '{"$gt": 1}', may_be_empty=False):
        if spelling in _DECLINED:
            kind, hint, nearest = _DECLINED[spelling]
            message = f"{spelling} on '{dimension}' is not supported"
            raise kind(message, source_path=dimension, hint=hint, nearest_supported=nearest)
        if spelling not in _SPELLINGS:
            message = f"unknown operator '{spelling}' on '{dimension}'"
            raise InvalidRequest(message, hint=suggest(spelling, _SPELLINGS))
        yield _predicate(dimension, spelling, operand)


def _predicate(dimension: str, spelling: str, operand: Any) -> Predicate:
    op = _SPELLINGS[spelling]
    if operand is None and op in (Op.EQ, Op.NE):
        return Predicate(dimension, Op.IS_NULL, (op == Op.EQ,))
    if op in LIST_OPS and isinstance(operand, list | tuple):
        return Predicate(dimension, op, tuple(operand))
    if op in LIST_OPS and op not in PATTERN_OPS:
        raise InvalidRequest(f"{spelling} on '{dimension}' takes a list")
    return Predicate(dimension, op, (operand,))


def _pushed_down(tree: _Filter, is_negated: bool) -> Predicate | _Group:
    """`tree` without `$not`, by De Morgan's laws. The opposite of `eq` or `in` keeps NULL."""
    if isinstance(tree, _Not):
        return _pushed_down(tree.member, not is_negated)
    if isinstance(tree, _Group):
        members = tuple(_pushed_down(member, is_negated) for member in tree.members)
        return _Group(tree.is_conjunction != is_negated, members)
    if not is_negated:
        return tree
    if tree.op == Op.IS_NULL:
        return Predicate(tree.dimension, tree.op, (not tree.values[0],))
    if tree.op not in _OPPOSITE:
        raise errors.UnsupportedNegation(
            f"${tree.op} on '{tree.dimension}' cannot be negated",
            source_path=tree.dimension,
            normalized=f"not {tree.dimension} {tree.op} {list(tree.values)}",
            hint="list the values to leave out under $nin",
        )
    return Predicate(tree.dimension, _OPPOSITE[tree.op], tree.values)


def _clauses(tree: _Filter, cap: int) -> list[tuple[Predicate, ...]]:
    """Conjunctive normal form. The cap is checked before each step that could pass it."""
    if isinstance(tree, Predicate):
        return [(tree,)]
    assert isinstance(tree, _Group)
    found: list[tuple[Predicate, ...]] = [] if tree.is_conjunction else [()]
    for member in tree.members:
        more = _clauses(member, cap)
        if (len(found) + len(more) if tree.is_conjunction else len(found) * len(more)) > cap:
            raise FilterTooComplex(
                f"the filter has more than {cap} clauses once it is an AND of ORs",
                normalized=f">{cap} clauses",
                hint="use $in for several values of one dimension",
            )
        found = found + more if tree.is_conjunction else [a + b for a in found for b in more]
    return found


def parse_sort_json(payload: Mapping[str, object]) -> tuple[OrderSpec, ...]:
    entries = _entries(payload, "an ordering", '{"revenue": "desc"}')
    return tuple(_order_term(field, document) for field, document in entries)


def _order_term(field: str, document: Any) -> OrderSpec:
    if not isinstance(document, Mapping):
        return OrderSpec(field, document)
    _check_keys(document, ("dir", "nulls"), f"the ordering of '{field}'")
    term = OrderSpec(field, document.get("dir", "asc"))
    usual = "first" if term.direction == "asc" else "last"
    nulls = document.get("nulls", usual)
    if nulls not in ("first", "last"):
        raise InvalidRequest(f"`nulls` of '{field}' is 'first' or 'last', not {nulls!r}")
    if nulls != usual:
        raise errors.UnsupportedSortNulls(
            f"NULLs come {usual} when '{field}' is sorted {term.direction}",
            source_path=field,
            hint="leave `nulls` out",
        )
    return term


def parse_page_json(payload: Mapping[str, object]) -> int | None:
    """The limit of a page, which has to be the first."""
    page = dict(_entries(payload, "a page", '{"limit": 10}'))
    hint = "ask for one page with a larger limit, or narrow the filter"
    if "after" in page or "before" in page:
        raise errors.UnsupportedPagination("cursors are not supported", hint=hint)
    _check_keys(page, ("limit", "offset"), "a page")
    limit = None if page.get("limit") is None else check_limit(page["limit"])
    offset = page.get("offset")
    if offset is not None and type(offset) is not int:
        raise InvalidRequest(f"an offset is a whole number, not {offset!r}")
    if offset:
        raise errors.UnsupportedPagination("an offset other than 0 is not supported", hint=hint)
    return limit


def _entries(
    document: object, what: str, example: str, *, may_be_empty: bool = True
) -> list[tuple[str, Any]]:
    match document:
        case Mapping() if (document or may_be_empty) and all(isinstance(k, str) for k in document):
            return list(document.items())
    raise InvalidRequest(f"{what} must be an object such as {example}")


def _check_keys(document: Mapping[str, object], known: tuple[str, ...], what: str) -> None:
    for key in document:
        if key not in known:
            raise InvalidRequest(f"unknown key '{key}' in {what}", hint=suggest(str(key), known))
