"""An entity's judged rows: where they are kept, and the columns that record each verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import (
    INGESTED_AT,
    INGESTION_TYPES,
    SOURCE_ROW_ID,
    Entity,
    Erasure,
    Field,
    Mapping,
    Rule,
)
from bloomery_core.ir.node import SENSITIVE, Disposition, highest_class
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column, Own, Relation
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.elements import Elements
from bloomery_core.lower.entity.name_lists import as_array
from bloomery_core.lower.mapping.amounts import amounts_of
from bloomery_core.lower.mapping.unconverted import has_unconverted
from bloomery_core.lower.terms import as_text

# Ledgers and snapshots store these names, so every later release must read them.
SOURCE = "_source"
ROW = "_quality_row"
"""A row's identity within its source."""
POSITION = "_quality_position"
OUTCOME = "_quality_outcome"
FAILED = "_quality_failed"
"""The broken rules that flag or quarantine. See `name_lists` for the form of such lists."""
BLOCKING = "_quality_blocking"
RAW = "_quality_raw"
UNCONVERTED = "_quality_unconverted"
"""See `mapping/unconverted.py`. In a ledger, blank is none and NULL is not known."""
# The verdict on the row alone, before it is compared with other rows.
OWN_FAILED, OWN_BLOCKING = "_quality_own_failed", "_quality_own_blocking"
REFUSED, EXCLUDED = "_quality_refused", "_quality_excluded"
IGNORED = "_quality_ignored"
"""Excluded `before_dedupe`: no version of its key."""
DELIVERY = "_quality_delivery"
"""Counts a ledger's builds: the one that first saw the row."""
# Of a ledger's rows, while a build routes them.
IS_GONE = "_quality_is_gone"
IS_CLOSED = "_quality_is_closed"
"""A stored version that a later one has ended. Nothing outranks it."""
# Published.
FLAGS, OK, REPAIRS = "_quality_flags", "_quality_ok", "_quality_repairs"
VALID_FROM, VALID_TO = "valid_from", "valid_to"
UNKNOWN_MEMBER = "__unknown__"


RECORDED = (Disposition.FLAG, Disposition.QUARANTINE, Disposition.UNKNOWN_MEMBER)
"""The dispositions of the rules that `FAILED` lists."""

_ORIGIN = (*(Column(*each) for each in INGESTION_TYPES.items()), Column(SOURCE, types.STRING))


class Outcome(StrEnum):
    KEPT = "kept"
    QUARANTINED = "quarantined"
    DEDUPED = "deduped"
    EXCLUDED = "excluded"
    REPLACED = "replaced"
    """The source row was changed in place, so it has a new identity."""
    DROPPED = "dropped"
    """The row has left the source, and is not to be kept."""
    EXPIRED = "expired"
    """A reject past its retention. Only what it takes to outrank older rows is left of it."""


TOMBSTONES = (Outcome.REPLACED, Outcome.DROPPED)
"""An upsert cannot delete, so a ledger's row that is to go is first given one of these."""


def outcome_is(*outcomes: Outcome, column: str = OUTCOME) -> exp.Expr:
    value = sql.column(column)
    return sql.is_in(value, map(str, outcomes)) if outcomes[1:] else sql.eq(value, str(outcomes[0]))


def is_current(of: str | None = None) -> exp.Expr:
    return sql.is_null(sql.column(VALID_TO, of))


def column_of(field: Field, name: str | None = None) -> Column:
    return Column(name or field.name, field.type, False, field.description, field.classification)


def distinct_text(columns: Iterable[Column]) -> exp.Expr:
    """One text for several values. Each is given with its length, so none runs into the next."""
    texts = (as_text(sql.column(column.name), column.type) for column in columns)
    return sql.op("concat", *(sql.op("with_length", text) for text in texts))


def earlier_by(moment: exp.Expr, duration: timedelta) -> exp.Expr:
    return sql.op("minus_minutes", moment, duration // timedelta(minutes=1))


def erased_mark(erasure: Erasure) -> str:
    """The column that says that a row is erased. What named its person may be gone by then."""
    return sql.short_name(f"_quality_erased_{erasure.entity}{erasure.number or ''}")


def supplies(mapping: Mapping, column: str) -> bool:
    return any(name == column for name, _ in mapping.ingestion)


@dataclass(frozen=True)
class Layout:
    context: Context
    entity: Entity

    @property
    def has_ledger(self) -> bool:
        return self.entity.has_ledger

    @property
    def is_dated(self) -> bool:
        """Whether it has history from the data. Not even a rebuild may empty such a ledger."""
        return bool(self.entity.history and self.entity.history.changed_at)

    @cached_property
    def judged(self) -> Own:
        return self.helper("ledger" if self.has_ledger else "staged")

    @cached_property
    def published(self) -> Own:
        return self.context.silver(self.entity.name)

    def helper(self, word: str) -> Own:
        return self.context.silver(self.entity.name, word)

    def relation(self, name: Own, description: str, **details: Any) -> Relation:
        """A helper relation. It has the entity's readers and owner, since it holds its rows."""
        return Relation(
            name=name,
            subject=self.published.name,
            spec_file=self.entity.at.file,
            metadata=replace(self.entity.metadata, description=description),
            **details,
        )

    @property
    def is_merged(self) -> bool:
        return len(self.entity.mappings) > 1

    @property
    def has_rejects(self) -> bool:
        return self.entity.quarantine is not None

    @property
    def has_row_ids(self) -> bool:
        return all(supplies(mapping, SOURCE_ROW_ID) for mapping in self.entity.mappings)

    @property
    def has_any_row_id(self) -> bool:
        return any(supplies(mapping, SOURCE_ROW_ID) for mapping in self.entity.mappings)

    @property
    def has_elements(self) -> bool:
        return bool(self.elements)

    @cached_property
    def elements(self) -> tuple[Elements, ...]:
        return tuple(Elements(self.entity, each) for each in self.entity.mappings if each.each)

    @cached_property
    def row_key(self) -> tuple[str, ...]:
        """The part of the key that all the elements of a source row share."""
        return tuple(n for n in self.entity.key if all(n in each.row_key for each in self.elements))

    def is_element_of(self, elements: Elements) -> exp.Expr:
        """True on that mapping's rows, where it is known which source row they are of."""
        ours = [sql.eq(sql.column(SOURCE), str(elements.mapping.source))] * self.is_merged
        return sql.all_of([*ours, sql.all_present(elements.row_version)])

    @cached_property
    def amount_fields(self) -> dict[str, Column]:
        """What a ledger keeps of each converted field, as text."""
        mappings = self.entity.mappings if self.has_ledger else ()
        return {
            each.field: replace(
                column_of(self.entity.field_named[each.field], name), type=types.STRING
            )
            for mapping in mappings
            for name, each in amounts_of(mapping).items()
        }

    @property
    def amounts(self) -> tuple[Column, ...]:
        return tuple(self.amount_fields.values())

    @cached_property
    def unconverted(self) -> tuple[Column, ...]:
        """That column, if rows of one id can differ in it."""
        if not any(map(has_unconverted, self.entity.mappings)):
            return ()
        classes = (field.classification for field in self.entity.fields)
        highest = highest_class(each for each in classes if each in SENSITIVE)
        return (Column(UNCONVERTED, types.STRING, classification=highest),)

    @property
    def erased_marks(self) -> tuple[Column, ...]:
        return tuple(Column(erased_mark(each), types.BOOL) for each in self.entity.erasures)

    def loses_key(self, erasure: Erasure) -> bool:
        return not set(erasure.fields).isdisjoint(self.entity.key)

    @property
    def can_ignore(self) -> bool:
        is_stated = any(mapping.before_dedupe for mapping in self.entity.mappings)
        return is_stated or any(map(self.loses_key, self.entity.erasures))

    def is_deletion(self) -> exp.Expr:
        """Of a row with an outcome: it is excluded, and a version of its key all the same."""
        counts = [sql.negate(sql.is_true(sql.column(IGNORED)))] * self.can_ignore
        return sql.all_of([outcome_is(Outcome.EXCLUDED), *counts])

    @property
    def rejects_need_identity(self) -> bool:
        """Whether it takes more than the source's row id to tell one reject from another."""
        return self.has_rejects and (self.has_elements or not self.has_row_ids)

    @property
    def can_exclude(self) -> bool:
        return self.can_ignore or any(each.exclude or each.each for each in self.entity.mappings)

    @property
    def marks_excluded(self) -> bool:
        """Whether rows have `EXCLUDED`. Some features ask it of rows that earlier specs stored."""
        asks = self.is_dated or self.is_merged or self.amounts or self.entity.erasures
        return self.can_exclude or bool(self.has_ledger and asks)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(rule for mapping in self.entity.mappings for rule in mapping.rules)

    def has_rule(self, *dispositions: Disposition, spanning: bool | None = None) -> bool:
        return any(
            rule.disposition in dispositions and spanning in (None, rule.spans_rows)
            for rule in self.rules
        )

    @cached_property
    def values(self) -> tuple[Column, ...]:
        """The fields, and their `direct` readings."""
        filled = (filled for mapping in self.entity.mappings for filled in mapping.fields)
        direct = {each.field for each in filled if each.direct}
        fields = self.entity.fields
        return (
            *map(column_of, fields),
            *(column_of(f, f"{f.name}__direct") for f in fields if f.name in direct),
        )

    @cached_property
    def carried(self) -> tuple[Column, ...]:
        """What is published as it was judged: the values, and where they came from."""
        mappings = self.entity.mappings
        supplied = [
            Column(name, of_type)
            for name, of_type in INGESTION_TYPES.items()
            if any(supplies(mapping, name) for mapping in mappings)
        ]
        return (*self.values, *supplied, *[Column(SOURCE, types.STRING)] * self.is_merged)

    @cached_property
    def kept_values(self) -> tuple[Column, ...]:
        """`carried`; a ledger also has the columns that later specs may come to fill."""
        return (*self.values, *_ORIGIN) if self.has_ledger else self.carried

    @cached_property
    def marks(self) -> dict[str, Column]:
        """The other columns of a judged row. A ledger has them all, needed today or not."""
        rejects, can_outrank = self.has_rejects, self.entity.dedupe or self.has_any_row_id
        wanted = {
            Column(ROW, types.STRING): self.rejects_need_identity,
            Column(POSITION, types.INT): self.has_elements,
            Column(OUTCOME, types.STRING): rejects or self.can_exclude or can_outrank,
            Column(IGNORED, types.BOOL): self.can_ignore,
            Column(FAILED, types.STRING): rejects or self.has_rule(*RECORDED),
            Column(BLOCKING, types.STRING): self.has_rule(Disposition.FAIL),
            Column(REPAIRS, types.STRING): self.has_repairs,
            Column(RAW, types.VARIANT): rejects,
            **dict.fromkeys((*self.unconverted, *self.erased_marks), True),
        }
        return {each.name: each for each, is_used in wanted.items() if is_used or self.has_ledger}

    @property
    def has_repairs(self) -> bool:
        return any(rule.repair for rule in self.rules)

    @cached_property
    def column_named(self) -> dict[str, Column]:
        identity = Column(ROW, types.STRING)
        return {
            each.name: each for each in (*self.values, *_ORIGIN, identity, *self.marks.values())
        }

    def columns(self, *names: str) -> tuple[Column, ...]:
        return tuple(self.column_named[name] for name in names)

    @cached_property
    def renames(self) -> dict[str, Column]:
        """The column that each renamed field was stored in, by its new name."""
        fields = self.entity.fields
        return {f.name: column_of(f, f.renamed_from) for f in fields if f.renamed_from}

    @cached_property
    def row_label(self) -> tuple[Column, ...]:
        """What names a row in a message. A row id finds it even if its key is NULL or hidden."""
        key = self.columns(*self.entity.version_key)
        # Loaders often make a row id from the key, so a hidden key hides it too.
        if self.has_row_ids and not any(column.is_sensitive for column in key):
            return (*key, self.column_named[SOURCE_ROW_ID])
        return key

    def stored_value(self, name: str) -> exp.Expr:
        """A ledger's column. A renamed field moves to its new column only after the write."""
        old = self.renames.get(name)
        return sql.coalesce(sql.column(name), *([sql.column(old.name)] if old else []))

    def reference(self, relationship: str) -> tuple[str, dict[str, str]]:
        """The entity at a relationship's other end, and its field for each of ours."""
        link = self.context.ir.relationship_named[relationship]
        if link.from_entity == self.entity.name:
            return link.to_entity, dict(link.via)
        return link.from_entity, dict(link.via_reversed)

    @cached_property
    def rewritten(self) -> dict[str, str]:
        """By the name of each `unknown_member` rule, the field that it rewrites."""
        return {
            rule.name: name
            for rule in self.rules
            if rule.relationship and rule.disposition == Disposition.UNKNOWN_MEMBER
            for name in self.reference(rule.relationship)[1]
        }

    def known_members(self, fields: Iterable[str], of: str | None = None) -> list[exp.Expr]:
        """Conditions that leave out published orphans, which share one value in `fields`."""
        rewritten = (name for name in fields if name in self.rewritten.values())
        return [sql.binary(exp.NEQ, sql.column(name, of), UNKNOWN_MEMBER) for name in rewritten]

    def key_text(self) -> exp.Expr:
        """The key as one text, which no other key gives."""
        return distinct_text(self.columns(*self.entity.key))

    @property
    def has_any_time(self) -> bool:
        return any(supplies(mapping, INGESTED_AT) for mapping in self.entity.mappings)

    @property
    def has_only_key(self) -> bool:
        """Whether a new row is a later state of any with its key: it has no id, time or rank."""
        return not (self.has_any_row_id or self.has_any_time or self.entity.dedupe)

    @property
    def reads_recent_rows(self) -> bool:
        return all(supplies(mapping, INGESTED_AT) for mapping in self.entity.mappings)

    @property
    def follows_ledger(self) -> bool:
        """Whether the entity takes only what its ledger has changed."""
        is_plain = not (self.entity.history or self.rewritten)
        return self.has_ledger and self.reads_recent_rows and is_plain

    def failed_rules(self) -> exp.Expr:
        """Rules that span rows come last in the list, and a ledger's may be of an earlier spec."""
        is_sorted = not (self.has_ledger or any(rule.spans_rows for rule in self.rules))
        return as_array(FAILED, is_sorted=is_sorted)

    def is_kept(self) -> exp.Expr | None:
        return outcome_is(Outcome.KEPT) if OUTCOME in self.marks else None

    def source_name(self) -> exp.Expr:
        if self.is_merged or self.has_ledger:
            return sql.column(SOURCE)
        return sql.cast(str(self.entity.mappings[0].source), types.STRING)
