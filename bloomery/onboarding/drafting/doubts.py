"""What the rows say against summing a column that is named like an amount or a quantity."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.amounts import SUMMED, Role, is_in_a_currency
from bloomery.onboarding.drafting.currencies import lacks_its_currency
from bloomery.onboarding.drafting.keys import is_own_id, numbers_documents
from bloomery.onboarding.drafting.model import Entity, Field
from bloomery.onboarding.drafting.profiles import Profiler
from bloomery_core.base import types
from bloomery_core.ir.entities import LOAD_ID, SOURCE_ROW_ID

Row = Mapping[Field, Any]

_SAMPLE = 2000
_LARGEST_PARENT = 200
_MOST_PARENTS = 8
_MOST_PARTNERS = 12
_CENT = Decimal("0.011")
_DIRECTIONS = (
    *({"debit", "credit"}, {"dr", "cr"}, {"db", "cr"}, {"d", "c"}, {"dbit", "crdt"}, {"+", "-"}),
    *({"s", "h"}, {"soll", "haben"}, {"af", "bij"}, {"debet", "credit"}, {"débit", "crédit"}),
    *({"débito", "crédito"}, {"cargo", "abono"}, {"in", "out"}, {"income", "expense"}),
    *({"deposit", "withdrawal"}, {"buy", "sell"}, {"einnahme", "ausgabe"}, {"ingreso", "gasto"}),
    *({"receita", "despesa"}, {"entrada", "saída"}, {"приход", "расход"}, {"доход", "расход"}),
    *({"sale", "refund"}, {"payment", "refund"}, {"charge", "refund"}, {"收入", "支出"}),
    *({"income", "expenses"}, {"revenue", "expense"}, {"income", "expenditure"}, {"入金", "出金"}),
    *({"incoming", "outgoing"}, {"inflow", "outflow"}),
    *(
        {"eingang", "ausgang"},
        {"gutschrift", "belastung"},
        {"entrata", "uscita"},
        {"recette", "dépense"},
    ),
    *({"invoice", "credit note"}, {"invoice", "credit memo"}, {"rechnung", "gutschrift"}),
    *({"sale", "return"}, {"purchase", "refund"}, {"purchase", "payment"}, {"receipt", "payment"}),
)
_UNITS = re.compile(r"k?g|t|lbs?|oz|m?l|[ck]?m|m2|m3|h|hrs?|kwh|pcs?|ea|each|box|stk?|шт|кг")
_UNIT_COLUMN = re.compile(r"uom|unit_of_measure\w*|(mengen)?einheit|unidad|unidade|unite|ед_изм")
_ABROAD = re.compile(r"(local|foreign)_(currency_|spend_)?amount|amount_(local|foreign)")
_CARD = re.compile(r"card|carte|cart[aã]o|tarjeta|visa|maestro")
_PAY = re.compile(r"salar|wage|pay$|gehalt|salaire|sueldo")
_PERIODS = re.compile(r"(per )?(hour|day|dai|week|month|year|annual)(ly)?|salar(y|ied)")


class Doubts:
    def __init__(self, entity: Entity, roles: Mapping[Field, Role], profiler: Profiler) -> None:
        """`roles` has the entity's measures."""
        self.entity, self.roles, self.profiler = entity, roles, profiler

    def about(self, field: Field) -> str | None:
        """Why a sum of the field would be wrong. It completes "the field ..."."""
        checks = [self._mixed_currencies, self._mixed_units, self._mixed_directions]
        if self.roles[field] != Role.LEVEL:
            checks += [
                self._snapshots,
                self._running_total,
                self._unit_price,
                self._repeated_on_lines,
            ]
        return next((doubt for check in checks for doubt in check(field)), None)

    def is_term_of_a_sum(self, field: Field) -> bool:
        """As a tax is in `net + tax = gross`, which a percentage would not be."""
        amounts = [each for each in self._partners(field) if self.roles[each] == Role.AMOUNT]
        rows = [row for row in self._first_rows if row[field]] if len(amounts) > 1 else []
        return bool(rows) and any(
            all(abs(abs((r[a] or 0) - (r[b] or 0)) - abs(r[field])) <= _CENT for r in rows)
            for a, b in combinations(amounts, 2)
        )

    def _mixed_currencies(self, field: Field) -> Iterator[str]:
        if column := lacks_its_currency(field, self.entity):
            yield f"may be in the currency that {column} names, and a sum could mix currencies"
        elif _ABROAD.search(field.word) and not (field.currency or is_in_a_currency(field)):
            yield "is in a currency that no column names, and a sum could mix currencies"

    def _mixed_units(self, field: Field) -> Iterator[str]:
        has_quantity = Role.QUANTITY in self.roles.values()
        is_measured = self.roles[field] == Role.QUANTITY or not (
            has_quantity or field.currency or is_in_a_currency(field)
        )
        for column, values in self._labels.items():
            are_units = sum(bool(_UNITS.fullmatch(value)) for value in values) >= max(
                2, len(values) / 2
            )
            if is_measured and (are_units or _UNIT_COLUMN.fullmatch(column.word)):
                yield f"is in the unit that {column.name} names, and a sum would mix units"
            is_pay = _PAY.search(field.word) and not vocabulary.YEARLY.search(field.word)
            if is_pay and all(map(_PERIODS.fullmatch, values)):
                yield f"is for the period that {column.name} names, and a sum would mix periods"

    def _mixed_directions(self, field: Field) -> Iterator[str]:
        sides = [each for each in self.roles if self.roles[each] == self.roles[field]]
        is_one_side = len(sides) > 1 and field.statistics.filled < self.entity.rows
        if (field.statistics.lowest or 0) < 0 or is_one_side:
            return
        for column, values in self._labels.items():
            for pair in _DIRECTIONS:
                if pair == values or (min(map(len, pair)) > 1 and _has_both(values, *pair)):
                    yield (
                        f"has no sign, and {column.name} says which way it goes, so a sum would "
                        f"add {' to '.join(sorted(pair))}"
                    )
        for column in self.entity.fields:
            values = {each.strip().lower() for each in column.examples} - {""}
            if values in ({"cr"}, {"dr"}) and column.statistics.filled < self.entity.rows:
                yield f"has no sign, and {column.name} marks the rows that go the other way"

    def _snapshots(self, field: Field) -> Iterator[str]:
        for date in self.entity.dates:
            if vocabulary.SNAPSHOT.search(date.word):
                yield f"is stated anew for each {date.name}, so it adds up only within one"

    def _running_total(self, field: Field) -> Iterator[str]:
        """From row to row it moves by another column, or by one of two that take turns."""
        partners = [each for each in self._partners(field) if self.roles[each] != Role.PRICE]
        rows = [row for row in self._first_rows if row[field] is not None] if partners else []
        turns = (p for p in combinations(partners, 2) if not any(r[p[0]] and r[p[1]] for r in rows))
        causes = [*((each,) for each in partners), *turns]
        for ordered in (rows, rows[::-1]):
            moves = [(abs(b[field] - a[field]), b) for a, b in pairwise(ordered)]
            moves = [(step, row) for step, row in moves if step]
            for cause in causes:
                steps = [
                    step for step, row in moves if any(abs(row[x] or 0) == step for x in cause)
                ]
                # One even step, or a few small ones, agree by chance.
                is_telling = len(set(steps)) > 1 and (max(steps) >= 10 or len(steps) >= 8)
                if is_telling and len(steps) >= 0.75 * len(moves):
                    yield f"is a running total of {' and '.join(each.name for each in cause)}"

    def _unit_price(self, field: Field) -> Iterator[str]:
        partners = self._partners(field) if self.roles[field] == Role.AMOUNT else []
        for count in (each for each in partners if self.roles[each] == Role.QUANTITY):
            rows = [row for row in self._first_rows if row[field] and row[count] not in (None, 1)]
            for total in partners if rows else ():
                fitting = sum(abs(r[field] * r[count] - (r[total] or 0)) <= _CENT for r in rows)
                is_total = total is not count and self.roles[total] != Role.PRICE
                if is_total and 2 * fitting > len(rows):
                    yield f"is a price: times {count.name}, it gives {total.name}"

    def _repeated_on_lines(self, field: Field) -> Iterator[str]:
        for parent, groups in self._groups.items():
            if self._belongs_to(field, parent, groups):
                yield (
                    f"is the same on all rows of one {parent.name}, so a sum may count it once "
                    "for each of them"
                )

    def _belongs_to(self, field: Field, parent: Field, groups: Sequence[Sequence[Row]]) -> bool:
        thing = vocabulary.subject(parent.word.partition("_id_")[0])
        is_named_for_it = bool(thing) and thing in field.word
        # Zeros are the same by chance, unless the name says whose they are.
        blanks = (None,) if is_named_for_it else (None, 0)
        groups = [rows for rows in groups if sum(row[field] not in blanks for row in rows) > 1]
        same = [rows for rows in groups if len({row[field] for row in rows} - {None}) == 1]
        is_quantity = self.roles[field] == Role.QUANTITY
        if not same or len(same) < len(groups) * (1 if is_quantity else 0.9):
            return False
        if is_named_for_it or (is_own_id(self.entity, parent) and not is_quantity):
            return True
        pay = [each for each in self.roles if self.roles[each] in SUMMED and "pay" in each.word]
        is_beside_pay = "salary" in field.word and bool(pay)
        if (vocabulary.YEARLY.search(field.word) or is_beside_pay) and _is_parent(parent):
            return True
        # Lines often have one quantity by chance, and a payee one price.
        is_by_chance = len({row[field] for rows in same for row in rows} - {None}) < 3
        is_total = "total" in field.word
        if is_by_chance and ((is_quantity and not is_total) or not _is_parent(parent)):
            return False

        def varies(other: Field) -> bool:
            return 2 * sum(len({row[other] for row in rows}) > 1 for rows in same) > len(same)

        # The same rent is paid each month, while the lines of an order share their date.
        dates = self.entity.dates
        is_recurring = bool(dates) and all(map(varies, dates))
        is_document = bool(vocabulary.DOCUMENT.search(thing or parent.word))
        if is_recurring and not is_document and not _is_parent(parent):
            return False
        measures = (each for each, role in self.roles.items() if role in (*SUMMED, Role.PRICE))
        if any(map(varies, measures)) or (is_total and is_document):
            return True
        # A parent that has a table of its own keeps its total there.
        has_table = any(parent in each.fields for each in self.entity.parents)
        return not (is_recurring or has_table)

    def _partners(self, field: Field) -> list[Field]:
        others = (
            each for each in self.roles if each is not field and self.roles[each] != Role.RATE
        )
        place = self.entity.fields.index
        return sorted(others, key=lambda each: abs(place(each) - place(field)))[:_MOST_PARTNERS]

    @cached_property
    def _labels(self) -> dict[Field, set[str]]:
        """The values of each column of text that has a few."""
        return {
            field: values
            for field in self.entity.fields
            if field.type == types.STRING and not field.classification
            if 1 < len(values := {x.strip().lower() for x in field.examples} - {""}) <= 20
        }

    @cached_property
    def _first_rows(self) -> list[Row]:
        """In the order of their file, or else of their dates."""
        entity = self.entity
        order = [LOAD_ID, SOURCE_ROW_ID] if entity.has_ingestion else []
        order = order or [field.sql for field in (*entity.dates[:1], *entity.key)]
        return self._fetch(list(self.roles), f"ORDER BY {', '.join(order)}")

    @cached_property
    def _groups(self) -> dict[Field, list[list[Row]]]:
        """For each column that may name a parent, some sets of rows that share a value of it."""
        entity, found = self.entity, {}
        parents = [
            field
            for field in entity.fields
            if field not in self.roles and field.type in (types.STRING, types.INT, types.TIMESTAMP)
            if 0 < field.statistics.distinct < field.statistics.filled
            if field.statistics.filled <= _LARGEST_PARENT * field.statistics.distinct
        ]
        parents.sort(key=lambda field: (not _is_parent(field), -field.statistics.distinct))
        for parent in parents[:_MOST_PARENTS]:
            column = self.profiler.warehouse.dialect.quote(str(parent.path.column))
            shared = (
                f"SELECT {column} FROM {entity.from_sql} "
                f"GROUP BY 1 HAVING count(*) BETWEEN 2 AND {_LARGEST_PARENT}"
            )
            fields = list(dict.fromkeys([parent, *self.roles, *entity.dates]))
            groups = defaultdict(list)
            for row in self._fetch(fields, f"WHERE {column} IN ({shared}) ORDER BY {column}"):
                groups[row[parent]].append(row)
            found[parent] = list(groups.values())
        return found

    def _fetch(self, fields: Sequence[Field], clauses: str) -> list[Row]:
        values = ", ".join(f"{field.sql} AS _value_{n}" for n, field in enumerate(fields))
        rows = self.profiler.warehouse.fetch(
            f"SELECT {values} FROM {self.entity.from_sql} {clauses} LIMIT {_SAMPLE}"
        )
        return [dict(zip(fields, map(_exact, row), strict=True)) for row in rows]


def _has_both(values: set[str], one: str, other: str) -> bool:
    """`money in` and `money out` are two directions, but a debit and a credit card are not."""
    word = re.compile(rf"(?<![^\W_]){re.escape(one)}(?![^\W_])")
    turned = (word.sub(other, value) for value in values if word.search(value))
    return any(value in values and not _CARD.search(value) for value in turned)


def _is_parent(field: Field) -> bool:
    """Whether it is named like an id, or like a thing that has lines."""
    is_id = vocabulary.IDENTIFIER.search(field.word) or "_id_" in field.word
    return numbers_documents(field) or bool(is_id)


def _exact(value: object) -> object:
    return Decimal(str(value)) if isinstance(value, float) else value
