"""What a model may say that Trino cannot run. It makes a join of each correlated subquery."""

from collections.abc import Iterator, Sequence

from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.ir.aggregates import Ordered, Window
from bloomery_core.ir.queries import Body, Compound, Join, Select, Subquery, columns_in
from bloomery_core.ir.terms import Call, Term, conjuncts, walk


def refusals(part: object) -> Iterator[UnsupportedByTarget]:
    match part:
        case Subquery() if outer := part.args[bool(part.comparison) :]:
            is_in = (part.comparison, part.op) in (("eq", "any"), ("ne", "all"))
            fault, at = _fault(part.body, outer, "in" if is_in else part.op), part.at
        case Join(rows=Select() | Compound() as rows) if part.lateral:
            use = "lateral" if part.side == "inner" else "outer lateral"
            fault, at = _fault(rows, part.lateral, use), rows.columns[0][1].at
        case _:
            return
    if fault:
        yield UnsupportedByTarget(
            f"trino takes no correlated subquery that {fault}",
            at=at,
            hint="join the table, and then group its rows or pick one with QUALIFY",
        )


def _fault(body: Body, outer: Sequence[Term], use: str) -> str | None:
    def reads(*terms: Term | None) -> bool:
        return any(each in outer for each in columns_in(*terms))

    if isinstance(body, Compound):
        return "is a set operation"
    is_compared = use in ("in", "any", "all")
    if not (body.joins or is_compared):
        return None
    terms = (*body.values, body.where, body.having, body.qualify, *body.order)
    parts = [part for term in terms if term for part in walk(term)]
    apart = (each for each in parts if isinstance(each, Ordered | Subquery))
    outer_joins = (each.on for each in body.joins if each.side != "inner")
    if reads(*apart, *body.order, *outer_joins):
        return "reads the outer row in an aggregate, an order, an outer join or another subquery"
    is_total, is_filtered = body.group == (), reads(body.where)
    is_joined_whole = body.group and use == "lateral" and not body.having
    if reads(*body.values) and not (is_total or is_joined_whole):
        return "reads the outer row in a value that it returns"
    if is_filtered and any(isinstance(each, Window) for each in parts):
        return "has a window"
    if is_total and (is_compared or (is_filtered and body.having)):
        return "gives one total, with HAVING or under IN, ANY or ALL"
    if use == "in" and is_filtered and (body.group or body.is_distinct or body.is_cut):
        return "has GROUP BY, DISTINCT or LIMIT, under IN"
    is_reduced = body.group or (body.is_distinct and use in ("exists", "scalar"))
    if (body.is_cut or (is_reduced and not is_joined_whole)) and _has_inequality(body, outer):
        return "has GROUP BY, DISTINCT or LIMIT, and meets the outer row by an inequality"
    return None


def _has_inequality(select: Select, outer: Sequence[Term]) -> bool:
    """Of the outer row and a column that is gone once the rows are grouped or cut."""
    kept = () if select.is_cut else select.group or select.values
    tests = conjuncts(select.where) if select.where else ()
    others = (each for each in tests if not (isinstance(each, Call) and each.op == "eq"))
    sides = ({each in outer for each in columns_in(test) if each not in kept} for test in others)
    return any(len(each) > 1 for each in sides)
