"""What must hold of an entity's rows before they are published."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from sqlglot import exp

from bloomery_core.ir.entities import SOURCE_ROW_ID, Rule
from bloomery_core.ir.node import Disposition
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Check, Input
from bloomery_core.lower.entity.layout import (
    BLOCKING,
    FAILED,
    OUTCOME,
    POSITION,
    SOURCE,
    Layout,
    Outcome,
    is_current,
    outcome_is,
    supplies,
)
from bloomery_core.lower.entity.name_lists import has_name
from bloomery_core.lower.gates import GroupCheck, breach, gate

_RULE = "_quality_rule"
_PUBLISHED_ONLY = ("assert", "direct")


def key_check(layout: Layout) -> GroupCheck:
    key = layout.entity.version_key
    return GroupCheck("key_unique", f"No two rows share {', '.join(key)}.", layout.columns(*key))


def row_id_checks(layout: Layout) -> Iterator[GroupCheck]:
    if any(supplies(mapping, SOURCE_ROW_ID) for mapping in layout.entity.mappings):
        by = [*[SOURCE] * layout.is_merged, SOURCE_ROW_ID, *[POSITION] * layout.has_elements]
        named = layout.columns(*by)
        if SOURCE_ROW_ID not in (column.name for column in layout.row_label):
            named = tuple(replace(column, classification="pii") for column in named)
        yield GroupCheck("row_id_unique", "No two rows of a source share a row id.", named)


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
    ranking = dedupe.order if dedupe else ()

    def named(test: Callable[[Rule], bool]) -> list[str]:
        return sorted(
            {r.name for r in layout.rules if r.disposition == Disposition.FAIL and test(r)}
        )

    exceptions = (
        (None, [*always, *named(lambda rule: rule.kind == "ingestion")]),
        (Outcome.DEDUPED, named(lambda rule: rule.kind == "coercible" and rule.field in ranking)),
    )
    applies = [
        sql.all_of([*([outcome_is(outcome)] if outcome else []), sql.is_in(_rule(), rules)])
        for outcome, rules in exceptions
        if rules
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


def staged_gate(layout: Layout) -> exp.Query | None:
    staged = layout.judged
    breaches = [check.breaches(staged) for check in row_id_checks(layout)]
    # Dedupe leaves one row for each key of a source, so only a second source can repeat it.
    can_repeat = layout.is_merged or not layout.entity.dedupe
    for check in (*[key_check(layout)] * can_repeat, *declared_checks(layout)):
        breaches.append(check.breaches(staged, layout.is_kept()))
    if BLOCKING in layout.marks:
        breaches.append(rule_breaches(layout, staged, BLOCKING, []))
    return gate(f"entity '{layout.entity.name}'", breaches)


def host_checks(layout: Layout) -> tuple[Check, ...]:
    """The same checks again, where users of the host look for them."""
    history = layout.entity.history
    current = (layout.published, is_current() if history else None)
    on_groups = [
        (replace(key_check(layout), by=layout.columns(*layout.entity.key)), *current),
        *((check, *_claimed_rows(layout, check)) for check in declared_checks(layout)),
        *((check, layout.judged, None) for check in row_id_checks(layout)),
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
    broken = sql.any_of(has_name(names, rule) for rule in rules)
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
