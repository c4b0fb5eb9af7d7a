"""How the facts pass through an aggregate."""

from bloomery_core.facts.columns import UNCLASSIFIED, Addend, Facts, Symbol
from bloomery_core.facts.findings import Aggregation
from bloomery_core.facts.tables import Table

_NON_ADDITIVE = {
    "avg": "an average",
    "median": "a median",
    "percentile": "a percentile",
    "count_distinct": "a distinct count",
    "spread": "a measure of spread",
}
_TOTALS = ("sum", "count", *_NON_ADDITIVE)


def aggregated(of: Aggregation, group: Symbol, into: Table) -> Facts:
    """The result for each `group`. An aggregate that is no total picks among its values."""
    value, rows = of.value, of.rows
    currency = rows.settled(value.currency)
    is_pick = of.agg not in _TOTALS
    if is_pick and value.symbol in into.determined([group]):
        return value._replace(currency=currency)

    result = Addend(frozenset((group,)), group.name, True, _NON_ADDITIVE.get(of.agg))
    addends = [result]
    if is_pick and value.addends:
        addends = [result._replace(non_additive=each.non_additive) for each in value.own_addends]
        known = into.determined([group])
        addends += (a for a in value.addends if a.role == "running" and a.varies_by <= known)
    elif of.agg == "sum" and not of.per_row:
        # Each group may count a value once, and several groups count the same one.
        shared = (a for a in value.addends if rows.repeats(a) and not rows.repeats(a, of.by))
        addends += (
            a if a.role == "running" else Addend(a.varies_by, a.owner, True, None, "shared", *a[5:])
            for a in shared
        )
    symbol = into.value(of.agg, [group])
    if of.agg.startswith("count"):
        return Facts(symbol, (result,), privacy=UNCLASSIFIED)
    if of.needs_one_currency and not (
        len(currency) == 1 and all(rows.fixes(each, of.by | of.currency_by) for each in currency)
    ):
        currency = frozenset()  # it is refused here, and need not be again downstream
    return Facts(symbol, tuple(dict.fromkeys(addends)), currency, value.privacy.computed())
