"""How the facts pass through the windows of an expression."""

from collections.abc import Iterable
from dataclasses import replace

from bloomery_core.facts.aggregates import aggregated
from bloomery_core.facts.columns import Addend, Facts, Privacy, Symbol, Symbols
from bloomery_core.facts.expressions import Scope
from bloomery_core.facts.findings import Aggregation
from bloomery_core.ir.aggregates import Ordered, Window
from bloomery_core.ir.terms import Call, Read, Ref, Term, rewritten
from bloomery_core.typecheck.aggregates import SPREADS

TOTALS = {
    **{name: name for name in ("sum", "avg", "count", "count_distinct", "median", "min", "max")},
    **dict.fromkeys(("percentile", "percentile_disc"), "percentile"),
    **dict.fromkeys(SPREADS, "spread"),
}
"""Each as the facts know it. Any other window gives a place, or the value of one row."""


def windowed(scope: Scope, term: Term) -> Facts:
    """The facts of `term`, which may hold windows."""
    windows: dict[Term, Facts] = {}

    def named(part: Term) -> Term | None:
        if not isinstance(part, Window):
            return None
        name = Ref(f"{part.op.upper()} {len(windows) + 1}", part.type, at=part.at)
        total = Aggregation(
            kind="window", agg=part.op, value=Facts(scope.rows.row), rows=scope.rows, at=part.at
        )
        windows[name] = window_facts(scope, part, total)
        return name

    def read(leaf: Ref | Read) -> Facts:
        return windows[leaf] if leaf in windows else scope.read(leaf)

    return replace(scope, read=read).facts(rewritten(term, named))


def window_facts(
    scope: Scope, window: Window, total: Aggregation, fixed: Iterable[Symbol] = ()
) -> Facts:
    """`total` tells how to report it, should it be one. All of its rows agree in `fixed`."""
    by = frozenset((*fixed, *(scope.facts(each).symbol for each in window.partition)))
    facts = _over(scope, window, total, by)
    if not window.op.startswith("count"):
        facts = facts._replace(privacy=with_order(facts.privacy, scope, window))
    if not facts.privacy.subjects:
        return facts
    # The value may be another row's, so only what the partition shares says whose it is.
    shared = scope.rows.determined(by)
    return facts._replace(privacy=facts.privacy.renamed(shared.intersection))


def with_order(privacy: Privacy, scope: Scope, term: Ordered) -> Privacy:
    """A place in an order tells of the values that are sorted."""
    written = (scope.facts(key.value) for key in term.order if not key.breaks_ties)
    return Privacy.highest([privacy, *(each.privacy.computed() for each in written)])


def _over(scope: Scope, window: Window, total: Aggregation, by: Symbols) -> Facts:
    rows = scope.rows
    if window.op not in TOTALS:
        choices = (each for each in window.values if each.type == window.type)
        facts = scope.facts(Call("coalesce", tuple(choices), window.type))
        # Another row's value is a copy all the same.
        privacy = Privacy.highest(scope.facts(each).privacy for each in window.values)
        owner = rows.row
        if _picks_one_row(window):
            owner = rows.group(by, "partition")
            picked = (Addend(frozenset((owner,)), owner.name, *a[2:4]) for a in facts.addends)
            facts = facts._replace(addends=tuple(picked))
        facts = facts._replace(symbol=rows.value(window.op, [owner]), privacy=privacy)
        if window.op == "row_number":
            rows.depend([*by, facts.symbol], rows.row)
        return facts
    value = scope.facts(window.values[0]) if window.values else Facts(rows.row)
    total = replace(total, agg=TOTALS[window.op], value=value, rows=rows.copy(), by=by)
    scope.findings.aggregations.append(total)
    slides = window.frame and not window.frame.is_whole
    group = rows.row if slides else rows.group(by, "partition")
    facts = aggregated(total, group, rows)
    if slides:
        if total.agg in ("sum", "count") and _overlaps(window):
            partition = frozenset((rows.group(by, "partition"),))
            running = Addend(partition, "partition", is_aggregate=True, role="running")
            facts = facts._replace(addends=(*facts.addends, running))
        return facts._replace(symbol=rows.value(total.agg, [group]))
    if window.op == "sum" or not window.values:
        row = rows.own[0]._replace(role="summed" if window.values else "counted")
        return facts._replace(addends=(*facts.addends, row))
    return facts


def _overlaps(window: Window) -> bool:
    frame = window.frame
    return frame is not None and (frame.kind == "range" or frame.start != frame.end)


def _picks_one_row(window: Window) -> bool:
    """Whether all rows of a partition get the value of the same one."""
    frame = window.frame
    if frame is None or frame.is_whole:
        return frame is not None
    if window.op == "first_value":
        return frame.start is None and (frame.end or 0) >= 0
    return window.op == "last_value" and frame.end is None and (frame.start or 0) <= 0
