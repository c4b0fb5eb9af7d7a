"""A total counts each value once, adds only what adds up, and keeps currencies apart."""

from collections.abc import Iterator

from bloomery_core.base.errors import (
    CurrencyMismatch,
    FalseAdditivityClaim,
    FanoutRisk,
    GuardrailError,
    HistoricalFanout,
)
from bloomery_core.facts.columns import Addend, in_words
from bloomery_core.facts.findings import Aggregation, Findings
from bloomery_core.ir.project import ProjectIR
from bloomery_core.spec.reserved import VALIDITY_COLUMNS

_FIX_REPEATS = {
    "metric": "define the metric on {owner}",
    "summary": "summarize {owner} instead",
    "window": "compute it in a mart whose base is {owner}",
    "step": "aggregate it before the join",
}
_ONE_VERSION = (
    "keep one version: the current one with `valid_to IS NULL`, or that of a moment t with "
    "`valid_from <= t AND (t < valid_to OR valid_to IS NULL)`"
)
_FIX_CURRENCY = {
    "metric": "keep the currency's column on the mart, or `convert` the amount",
    "summary": "`convert` the amount, or add `where: {column} = 'EUR'`, a column for each currency",
    "window": "add {column} to PARTITION BY, or `convert` the amount",
    "step": "group by {column}, filter it to one value, or `convert` the amount",
}


def no_repeated_sums(ir: ProjectIR, findings: Findings) -> Iterator[GuardrailError]:
    for total in findings.aggregations:
        if total.per_row or not _is_moved_by_repeats(total):
            continue
        # A group's sum is that group's own value. Only adding such sums counts their parts again.
        is_added = total.agg == "sum" or total.is_added_up
        terms = (each for each in total.value.own_addends if is_added or each.role != "shared")
        if term := next((each for each in terms if total.rows.repeats(each, total.by)), None):
            fix = _FIX_REPEATS[total.kind].format(owner=term.owner)
            if total.kind != "step" and term.owner not in ir.entity_named:
                fix = f"take it from an entity with one row per {term.owner}"
            if total.kind == "step" and _joins_versions(total, term, ir):
                fix = _ONE_VERSION
            row = "joined row" if total.kind == "step" else f"row of {total.rows.row.name}"
            yield FanoutRisk(
                f"'{term.name}' has one value per {term.owner}, "
                f"and this {total.agg} would take it once for each {row}",
                at=term.at if term.at.line else total.at,
                hint=f"{fix}; if it is meant for each row, {_per_row(total, term)}",
            )


def _joins_versions(total: Aggregation, term: Addend, ir: ProjectIR) -> bool:
    """Whether a row of the value meets just one key of a type2 entity, in several versions."""
    known = total.rows.determined(term.varies_by | total.by)
    keys = (each.key for each in total.rows.origins if ir.entity_named[each.entity].history)
    return any(known.issuperset(key) and version not in known for *key, version in keys)


def versions_are_not_summed(ir: ProjectIR, findings: Findings) -> Iterator[GuardrailError]:
    """Each version restates its key's values. A change or a duration is the version's own."""
    for total in findings.aggregations:
        rows, terms = total.rows, total.value.own_addends
        if total.per_row or total.agg != "sum" or total.kind != "step" or not terms:
            continue
        if any(each.is_aggregate or rows.repeats(each, total.by) for each in terms):
            continue
        for origin in (each for each in rows.origins if rows.has_versions_of(each, total.by)):
            entity = ir.entity_named[origin.entity]
            dates = {*VALIDITY_COLUMNS, *map(str.lower, entity.version_key[len(entity.key) :])}
            stated = (symbol for name, symbol in origin.values.items() if name not in dates)
            if total.value.symbol in rows.determined([*stated, *total.by]):
                yield HistoricalFanout(
                    f"'{entity.name}' has a row per version, "
                    f"and this sum would take '{terms[0].name}' once for each",
                    at=terms[0].at if terms[0].at.line else total.at,
                    hint=f"{_ONE_VERSION}; if it is meant for each, {_per_row(total, terms[0])}",
                )
                break


def _is_moved_by_repeats(total: Aggregation) -> bool:
    if total.agg in ("avg", "median", "percentile", "spread"):
        return total.value.symbol not in total.rows.determined(total.by)
    # SQL counts a joined table's column to count the rows that found a match.
    return total.agg == "sum" or (total.agg == "count" and total.kind != "step")


def sums_add_up(ir: ProjectIR, findings: Findings) -> Iterator[GuardrailError]:
    for total in findings.aggregations:
        if total.per_row or total.agg != "sum":
            continue
        addends = total.value.own_addends
        term = next((each for each in addends if each.non_additive), None)
        if term and not any(total.rows.repeats(each, total.by) for each in addends):
            yield FalseAdditivityClaim(
                f"this sums {term.non_additive} ('{term.name}'), and those do not add up",
                at=term.at if term.at.line else total.at,
                hint="compute it from the rows behind it, in a metric of its own; "
                f"if it is meant for each row, {_per_row(total, term)}",
            )
        elif term := _running_total(total):
            fix = "call the metric `semi_additive`" if total.kind == "metric" else "take its last"
            yield FalseAdditivityClaim(
                f"this sums a running or moving total ('{term.name}'), whose rows overlap",
                at=term.at if term.at.line else total.at,
                hint=f"sum the values behind it, or {fix}; "
                f"if it is meant for each row, {_per_row(total, term)}",
            )


def _running_total(total: Aggregation) -> Addend | None:
    """One of which a group may hold several rows of one partition."""
    if total.is_balance:
        return None
    # A flow is added up over its dates, and a summary is grouped by the mart's row.
    by = {"metric": frozenset(), "summary": total.currency_by}.get(total.kind, total.by)
    running = (each for each in total.value.addends if each.role == "running")
    return next((each for each in running if total.rows.repeats(each, by)), None)


def _per_row(total: Aggregation, term: Addend) -> str:
    if total.kind == "step":
        return f"add the line `-- bloomery: per_row = {total.output or term.name}`"
    if total.kind == "window":
        return "write it in a SQL model, with `-- bloomery: per_row`"
    return "say `per_row: true`"


def totals_have_one_currency(ir: ProjectIR, findings: Findings) -> Iterator[GuardrailError]:
    for total in findings.aggregations:
        if not total.needs_one_currency:
            continue
        rows = total.rows
        currency = rows.settled(total.value.currency)
        names = sorted(map(in_words, currency))
        if len(currency) > 1:
            yield CurrencyMismatch(
                f"this {total.agg} mixes amounts in {' and in '.join(names)}",
                at=total.at,
                hint="bring them into one currency with `convert`",
            )
        for each in currency if len(currency) == 1 else ():
            if not isinstance(each, str) and not rows.fixes(each, total.by | total.currency_by):
                column = rows.holder_of(each) or each.name
                yield CurrencyMismatch(
                    f"this {total.agg} would mix currencies: each row's is in '{column}', "
                    + ("which its table lacks" if total.kind == "metric" else "and may differ"),
                    at=total.at,
                    hint=_FIX_CURRENCY[total.kind].format(column=column),
                )


def added_currencies_agree(ir: ProjectIR, findings: Findings) -> Iterator[GuardrailError]:
    for each in findings.additions:
        yield CurrencyMismatch(
            f"'{each.left}' is in {each.left_code} and '{each.right}' is in {each.right_code}, "
            "so they do not add up",
            at=each.at,
            hint="bring them into one currency with `convert`",
        )
