"""What must hold of an entity's rows before they are published."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import SOURCE_ROW_ID, Rule
from bloomery_core.ir.node import Disposition
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Check, Column, Input
from bloomery_core.lower.entity import receipts
from bloomery_core.lower.entity.judging import element_id
from bloomery_core.lower.entity.layout import (
    BLOCKING,
    FAILED,
    OUTCOME,
    OWN_FAILED,
    POSITION,
    REPAIRS,
    SOURCE,
    UNCONVERTED,
    Layout,
    Outcome,
    distinct_text,
    is_current,
    outcome_is,
)
from bloomery_core.lower.entity.ledger import table
from bloomery_core.lower.entity.name_lists import has_name, has_name_ending
from bloomery_core.lower.gates import GroupCheck, breach, gate, repeats

ROW_ID_UNIQUE = "row_id_unique"
_RULE = "_quality_rule"
_PUBLISHED_ONLY = ("assert", "direct")


def key_check(layout: Layout) -> GroupCheck:
    key = layout.entity.version_key
    return GroupCheck("key_unique", f"No two rows share {', '.join(key)}.", layout.columns(*key))


def row_id_breaches(
    layout: Layout, rows: Input | str, among: exp.Expr | None
) -> Iterator[exp.Query]:
    """The ids whose rows differ. The costly comparison is made only where an id repeats."""
    if not layout.has_any_row_id:
        return
    by = layout.columns(*[SOURCE] * layout.is_merged, SOURCE_ROW_ID)
    names = [column.name for column in by]
    if SOURCE_ROW_ID not in (column.name for column in layout.row_label):
        by = tuple(replace(column, classification="pii") for column in by)
    is_first = sql.eq(sql.column(POSITION), 0) if layout.has_elements else None
    copies, counted = sql.count(is_first), [*filter(None, [among, is_first])]
    repeated = sql.select(
        sql.columns([SOURCE_ROW_ID]),
        rows,
        where=among and among.copy(),
        group_by=sql.columns(names).values(),
        having=repeats(copies, names, rows, sql.all_of(counted) if counted else None),
    )
    marks = [*[POSITION] * layout.has_elements, *[REPAIRS] * layout.has_repairs]
    said = [*layout.values, *layout.columns(*marks)]
    if layout.has_ledger:
        said.append(Column(OWN_FAILED, types.STRING))
    elif FAILED in layout.marks and not any(rule.spans_rows for rule in layout.rules):
        said += layout.columns(FAILED)  # a rule that spans rows judges only the copy that is kept
    content = distinct_text([*said, *(() if layout.has_ledger else layout.unconverted)])
    if layout.can_exclude:
        content = sql.op("concat", content, sql.cast(outcome_is(Outcome.EXCLUDED), types.STRING))
    differ = [sql.ne(sql.binary(exp.Mul, sql.count_distinct(content), copies.copy()), sql.count())]
    if layout.has_ledger and layout.unconverted:
        differ = [sql.any_of([*differ, _known_hashes_differ(layout)])]
    if layout.is_merged:  # the id may repeat only in another source
        differ.append(sql.binary(exp.GT, copies.copy(), 1))
    yield sql.select(
        breach(ROW_ID_UNIQUE, by, sql.count()),
        rows,
        where=sql.all_of(
            [*filter(None, [among]), sql.is_among([sql.column(SOURCE_ROW_ID)], repeated)]
        ),
        group_by=sql.columns(names).values(),
        having=sql.all_of(differ),
    )


def _known_hashes_differ(layout: Layout) -> exp.Expr:
    """A stored row that has none may be a copy of any other."""
    hashes, position = sql.column(UNCONVERTED), sql.column(POSITION)
    if layout.is_dated:  # a closed version keeps the hashes of earlier specs
        hashes = sql.when(table.is_judged(layout), hashes)
    if not layout.has_elements:
        return sql.binary(exp.GT, sql.count_distinct(hashes), 1)
    places = sql.count_distinct(sql.when(sql.not_null(hashes.copy()), position.copy()))
    return sql.binary(exp.GT, sql.count_distinct(element_id(hashes, position)), places)


def declared_checks(layout: Layout) -> Iterator[GroupCheck]:
    """What cardinalities and `determines` claim about the current rows."""
    entity = layout.entity
    for name, fields in layout.context.to_one_sides.get(entity.name, {}).items():
        if not entity.key or not set(fields) >= set(entity.key):
            claim = f"No two rows share {', '.join(fields)}, as '{name}' claims."
            yield GroupCheck(f"{name}_unique", claim, layout.columns(*fields))
    for field in entity.fields:
        for other in field.determines:
            yield GroupCheck(
                f"{field.name}_determines_{other}",
                f"Rows with the same {field.name} have the same {other}.",
                layout.columns(field.name),
                layout.column_named[other],
            )


def rule_breaches(layout: Layout, rows: Input | str, names: str, always: list[str]) -> exp.Query:
    """A row for each name in the list `names`, where the row's outcome lets that rule block.

    A row that was set aside is not judged, except by the checks in `always` and those without
    which it could not have been identified or ranked. An `assert` speaks of published rows.
    """
    dedupe = layout.entity.dedupe
    ranking = (
        *(dedupe.order if dedupe else ()),
        *layout.entity.version_key[len(layout.entity.key) :],
    )

    def named(test: Callable[[Rule], bool]) -> list[str]:
        return sorted(
            {r.name for r in layout.rules if r.disposition == Disposition.FAIL and test(r)}
        )

    was_ranked = outcome_is(Outcome.DEDUPED)
    if layout.can_exclude:
        is_deletion = sql.all_of([layout.is_deletion(), sql.all_present(layout.entity.key)])
        was_ranked = sql.any_of([was_ranked, is_deletion])
    exceptions: tuple[tuple[list[exp.Expr], list[str]], ...] = (
        ([], [*always, *named(lambda rule: rule.kind == "ingestion")]),
        ([was_ranked], named(lambda rule: rule.kind == "coercible" and rule.field in ranking)),
    )
    applies = [
        sql.all_of([*among, sql.is_in(_rule(), rules)]) for among, rules in exceptions if rules
    ]
    if spared := named(lambda rule: rule.kind in _PUBLISHED_ONLY):
        is_rule = sql.negate(sql.is_in(_rule(), spared))
        applies += [
            outcome_is(Outcome.KEPT),
            sql.all_of([outcome_is(Outcome.QUARANTINED), is_rule]),
        ]
    else:
        applies.append(outcome_is(Outcome.KEPT, Outcome.QUARANTINED))
    scope = [sql.any_of(applies)] if OUTCOME in layout.marks else []
    return sql.select(
        breach(_rule(), layout.row_label),
        sql.table(rows, "judged_row"),
        joins=[
            sql.unnested(sql.op("split_names", sql.column(names, "judged_row")), "broken", _RULE)
        ],
        where=sql.all_of([sql.not_null(sql.column(names)), *scope]),
    )


def _rule() -> exp.Expr:
    return sql.column(_RULE)


def staged_breaches(layout: Layout) -> list[exp.Query]:
    staged = layout.judged
    breaches = [*row_id_breaches(layout, staged, None)]
    for check in (*[key_check(layout)] * can_repeat_key(layout), *declared_checks(layout)):
        breaches.append(check.breaches(staged, layout.is_kept()))
    if BLOCKING in layout.marks:
        breaches.append(rule_breaches(layout, staged, BLOCKING, []))
    return breaches


def can_repeat_key(layout: Layout) -> bool:
    """Dedupe leaves one row for each key of a source, so only a second source can repeat it."""
    return layout.is_merged or not layout.entity.dedupe


def entity_gate(layout: Layout, breaches: Sequence[exp.Query]) -> exp.Query | None:
    return gate(f"entity '{layout.entity.name}'", breaches, **receipts.last(layout))


def host_checks(layout: Layout) -> tuple[Check, ...]:
    """The same checks again, where users of the host look for them."""
    history = layout.entity.history
    current = (layout.published, is_current() if history else None)
    is_as_staged = not (layout.has_ledger or history or layout.rewritten)
    on_key = replace(key_check(layout), by=layout.columns(*layout.entity.key))
    on_groups = [
        *[(on_key, *current)] * (can_repeat_key(layout) or not is_as_staged),
        *((check, *_claimed_rows(layout, check)) for check in declared_checks(layout)),
    ]
    checks = [
        Check(
            name=f"{layout.entity.name}__{check.name}",
            description=check.description,
            offenders=check.breaches(rows, among),
            is_blocking=True,
        )
        for check, rows, among in on_groups
    ]
    is_present = table.is_in_source() if layout.has_ledger else None
    checks += (
        Check(
            name=f"{layout.entity.name}__{ROW_ID_UNIQUE}",
            description="No two rows of a source share a row id and differ.",
            offenders=offenders,
            is_blocking=True,
        )
        for offenders in row_id_breaches(layout, layout.judged, is_present)
    )
    groups: dict[tuple[str, bool], set[str]] = {}
    for rule in layout.rules:
        # A test for each field's conversion would multiply the size of the host's project.
        is_routine = rule.is_implicit and rule.kind not in _PUBLISHED_ONLY
        name = f"all_{rule.kind}" if is_routine else rule.name
        groups.setdefault((name, rule.disposition == Disposition.FAIL), set()).add(rule.name)
    for (name, blocks), rules in groups.items():
        checks.append(_rule_check(layout, name, sorted(rules), blocks))
    return _named_apart(checks)


def _claimed_rows(layout: Layout, check: GroupCheck) -> tuple[Input, exp.Expr | None]:
    # Observed history also holds keys that have left the source, which the claims do not cover.
    if layout.entity.history and not layout.is_dated:
        return layout.judged, layout.is_kept()
    among = [*[is_current()] * layout.is_dated, *layout.known_members(c.name for c in check.by)]
    return layout.published, sql.all_of(among) if among else None


def _named_apart(checks: list[Check]) -> tuple[Check, ...]:
    """A field called `key` with the rule `unique` gives a second `key_unique`."""
    taken: Counter[str] = Counter()
    named = []
    for check in checks:
        taken[check.name] += 1
        count = taken[check.name]
        named.append(replace(check, name=f"{check.name}__{count}") if count > 1 else check)
    return tuple(named)


def _rule_check(layout: Layout, name: str, rules: list[str], blocks: bool) -> Check:
    names = BLOCKING if blocks else FAILED
    outcomes = [Outcome.KEPT] if blocks else [Outcome.KEPT, Outcome.QUARANTINED]
    scope = [outcome_is(*outcomes)] if OUTCOME in layout.marks else []
    broken = _has_one_of(layout, names, rules, ending=name.removeprefix("all"))
    offenders = sql.select(
        breach(sql.column(names), layout.row_label),
        layout.judged,
        where=sql.all_of([sql.not_null(sql.column(names)), *scope, broken]),
    )
    return Check(
        name=f"{layout.entity.name}__{name}",
        description=f"No row breaks {', '.join(rules)}.",
        offenders=offenders,
        is_blocking=blocks,
    )


def _has_one_of(layout: Layout, names: str, rules: list[str], ending: str) -> exp.Expr:
    """One search will do if just these rules end so. A ledger may name those of earlier specs."""
    if rules[1:] and not layout.has_ledger:
        alike = {rule.name for rule in layout.rules if rule.name.endswith(ending)}
        if alike == set(rules):
            return has_name_ending(names, ending)
    return sql.any_of(has_name(names, rule) for rule in rules)
