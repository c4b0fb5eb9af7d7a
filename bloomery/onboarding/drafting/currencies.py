"""Pairs each amount with the column that holds its currency."""

from collections.abc import Sequence

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.amounts import Role, names_its_currency, role_of
from bloomery.onboarding.drafting.model import Entity, Field
from bloomery.onboarding.drafting.numbers import CURRENCY_SIGN
from bloomery_core.base import types

_NO_MONEY = (Role.LABEL, Role.QUANTITY, Role.RATE)


def find_currencies(entity: Entity) -> None:
    columns = currency_columns(entity)
    amounts = [field for field in entity.fields if _may_be_money(field, entity)]
    for field in amounts if columns else ():
        field.currency = _currency_of(field, columns, amounts, entity.fields)


def currency_columns(entity: Entity) -> list[Field]:
    """Of an entity that the specs have already, only the names tell."""
    return [
        field
        for field in entity.fields
        if not field.is_secret and (field.statistics.filled or not entity.is_new)
        if _holds_currencies(field)
    ]


def lacks_its_currency(field: Field, entity: Entity) -> str | None:
    """The column of currencies that the amount may be in, and could not be paired with."""
    if field.currency or not _may_be_money(field, entity) or field.notation.unit:
        return None
    if own := _open_to(field, currency_columns(entity), entity.fields):
        return own[0].name
    owners = [reference.parent for reference in entity.parents]
    for owner in owners:
        owners += [each.parent for each in owner.parents if each.parent not in owners]
        if columns := currency_columns(owner):
            return f"{owner.name}.{columns[0].name}"
    return None


def _holds_currencies(field: Field) -> bool:
    values = [example.strip() for example in field.examples if example.strip()]
    if field.type == types.STRING and values:
        are_codes = sum(bool(CURRENCY_SIGN.fullmatch(value.upper())) for value in values)
        if 5 * are_codes >= 4 * len(values):
            return True
    # German banks call the value date `Valuta`.
    is_key = field.type in (types.STRING, types.INT) and not field.question
    is_other = vocabulary.is_amount(field.word) or vocabulary.RATE.search(field.word)
    is_measure = is_other and field.type == types.INT
    return is_key and not is_measure and bool(vocabulary.CURRENCY.search(field.word))


def _may_be_money(field: Field, entity: Entity) -> bool:
    if names_its_currency(field) or _holds_currencies(field):
        return False
    if any(isinstance(choice.type, types.NUMERIC) for choice in field.choices):
        return not vocabulary.QUANTITY.search(field.word)
    role = role_of(field, entity)
    return role not in _NO_MONEY and not (role == Role.UNKNOWN and field.type == types.INT)


def _currency_of(
    field: Field, columns: Sequence[Field], amounts: Sequence[Field], order: Sequence[Field]
) -> Field | None:
    if named := [column for column in columns if _is_named_for(column, field)]:
        return max(named, key=lambda column: len(_about(column)))
    if vocabulary.CONVERTED.search(field.word):
        return None
    place = order.index
    columns = _open_to(field, columns, amounts)
    # In `Amount, Currency, Converted Amount, Converted Currency, Fee`, the fee may be in either.
    if any(vocabulary.CONVERTED.search(column.word) for column in columns):
        before = order[place(columns[0]) : place(field)]
        if any(vocabulary.CONVERTED.search(each.word) for each in before):
            return None
    free = [column for column in columns if not any(_is_named_for(column, x) for x in amounts)]
    if len(choices := free or columns) == 1:
        return choices[0]
    # `Amount, Currency, Fee, Currency`, or the same with each currency first.
    step = -1 if choices and place(choices[0]) < place(amounts[0]) else 1
    return next((column for column in choices if place(column) == place(field) + step), None)


def _open_to(amount: Field, columns: Sequence[Field], fields: Sequence[Field]) -> list[Field]:
    """Where there is an `original_amount`, the `original_currency` is its alone."""
    is_foreign = vocabulary.FOREIGN.search
    foreign = [column for column in columns if is_foreign(column.word)]
    if is_foreign(amount.word):
        return foreign or list(columns)
    is_taken = any(is_foreign(each.word) and vocabulary.is_amount(each.word) for each in fields)
    return [column for column in columns if not (is_taken and column in foreign)]


def _about(column: Field) -> set[str]:
    """`fee`, for `fee_currency_code`."""
    words = vocabulary.CURRENCY.sub("_", vocabulary.subject(column.word)).split("_")
    return {word for word in words if word and not word.isdigit()}


def _is_named_for(column: Field, amount: Field) -> bool:
    return bool(_about(column)) and _about(column) <= set(amount.word.split("_"))
