"""What a numeric column is, as far as its name and its notation tell."""

import re
from enum import Enum

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.model import Entity, Field
from bloomery.onboarding.drafting.numbers import CURRENCY_SIGN
from bloomery_core.base import types


class Role(Enum):
    """Each value completes "the column is ..."."""

    AMOUNT = "an amount"
    QUANTITY = "a quantity"
    PRICE = "named like a price"
    RATE = "named like a rate, an average or a bound"
    LEVEL = "named like a balance or a stock, which adds up only within one date"
    PROPORTION = "an amount or a percentage"
    UNKNOWN = "not plainly an amount or a quantity"
    LABEL = "no measure"


SUMMED = (Role.AMOUNT, Role.QUANTITY)

_COUNT_OF = re.compile(r"^(number_of|no_of|num|nb|nombre_de|numero_de|count_of)_")
_TOTAL_PRICE = re.compile(r"total|extended|gesamt|totaal")
_COST = re.compile(
    r"^((product|purchase|supply|wholesale|landed)_?)?(cost|costo|coste|custo|cout|koszt|стоимость)"
    r"(_[a-z]{3})?$"
)


def role_of(field: Field, entity: Entity) -> Role:
    name = field.word
    if not isinstance(field.type, types.NUMERIC) or field.is_secret or _is_label(field, entity):
        return Role.LABEL
    if field.notation.unit == "%" or vocabulary.RATE.search(name):
        return Role.RATE
    if vocabulary.LEVEL.search(name):
        return Role.LEVEL
    is_total = vocabulary.AMOUNT.search(name) and _TOTAL_PRICE.search(name) and "unit" not in name
    if (vocabulary.PRICE.search(name) and not is_total) or _is_unit_cost(field, entity):
        return Role.PRICE
    if vocabulary.QUANTITY.search(name) or _COUNT_OF.search(name):
        return Role.QUANTITY
    if vocabulary.AMOUNT.search(name):
        return Role.AMOUNT
    if vocabulary.MONEY.search(name):
        ends = {field.statistics.lowest, field.statistics.highest}
        is_flag = field.type == types.INT and ends <= {0, 1}
        return Role.UNKNOWN if is_flag else Role.AMOUNT
    if vocabulary.COUNTED.search(name):
        return Role.QUANTITY
    if vocabulary.PROPORTION.search(name):
        is_money = is_in_a_currency(field) or (field.statistics.highest or 0) > 100
        return Role.AMOUNT if is_money or name.startswith("total") else Role.PROPORTION
    if vocabulary.PERHAPS_MONEY.search(name) and _is_written_as_money(field, entity):
        return Role.AMOUNT
    return Role.UNKNOWN


def is_in_a_currency(field: Field) -> bool:
    is_signed = CURRENCY_SIGN.fullmatch(field.notation.unit) or field.word.endswith("_dollar")
    return bool(is_signed) or names_its_currency(field)


def names_its_currency(field: Field) -> bool:
    words = field.word.upper().split("_")
    return words[-1] in vocabulary.CURRENCY_CODES or not {"USD", "EUR", "GBP"}.isdisjoint(words)


def _is_label(field: Field, entity: Entity) -> bool:
    joined = (each for reference in entity.parents for each in reference.fields)
    if field in entity.key or field in joined or vocabulary.is_code(field.word):
        return True
    if vocabulary.IDENTIFIER.search(field.word) and not _COUNT_OF.search(field.word):
        return True
    # `invoice_date` is no amount, but `amount_to_date` and `day_total` are.
    is_time = vocabulary.DATE.search(field.word) and not vocabulary.is_amount(field.word)
    is_named = vocabulary.POSITION.search(field.word) or vocabulary.LABEL.search(field.word)
    return bool(is_time or is_named)


def _is_unit_cost(field: Field, entity: Entity) -> bool:
    """A `cost` is that of one item where the rows have prices, or are products."""
    if not _COST.search(field.word):
        return False
    per_item = (vocabulary.PRICE, vocabulary.QUANTITY)
    numbers = [each for each in entity.fields if isinstance(each.type, types.NUMERIC)]
    is_listed = any(words.search(each.word) for each in numbers for words in per_item)
    return is_listed or bool(vocabulary.PRODUCT.search(entity.name))


def _is_written_as_money(field: Field, entity: Entity) -> bool:
    """A `value` may be a temperature, and a `debit` the number of an account."""
    names = [each.word for each in entity.fields if each is not field]
    if is_in_a_currency(field):
        return True
    is_ledger = any(vocabulary.LEDGER.search(x) or vocabulary.CURRENCY.search(x) for x in names)
    has_cents = (field.notation.places or getattr(field.type, "scale", 0)) in (1, 2)
    # Each row of a statement fills one of two such columns.
    sides = [each for each in entity.fields if vocabulary.PERHAPS_MONEY.search(each.word)]
    is_one_side = len(sides) > 1 and sum(each.statistics.filled for each in sides) <= entity.rows
    is_qualified = field.word.startswith(("total_", "net_", "gross_", "invoice_", "payment_"))
    return is_ledger and (has_cents or is_one_side or is_qualified)
