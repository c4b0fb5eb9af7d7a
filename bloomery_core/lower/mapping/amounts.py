"""The amounts behind converted fields. A ledger keeps them, so that a later rate can be applied."""

from dataclasses import replace

from bloomery_core.ir.entities import FieldMapping, Mapping
from bloomery_core.ir.terms import Call, Read, SourcePath, Term, names_in, walk
from bloomery_core.lower import sql


def amounts_of(mapping: Mapping) -> dict[str, FieldMapping]:
    """By the column that keeps it, each converted field's value before its first `convert`."""
    return {
        _column(each): replace(each, value=_amount(each.value))
        for each in mapping.fields
        if each.rate_lookups
    }


def from_amount(filled: FieldMapping) -> FieldMapping:
    """The same field, read from the column that keeps its amount."""
    if not filled.rate_lookups:
        return filled
    amount = _amount(filled.value)

    def rewritten(term: Term) -> Term:
        if term is amount:
            return Read(SourcePath(_column(filled)), amount.type)
        return (
            replace(term, args=tuple(map(rewritten, term.args))) if isinstance(term, Call) else term
        )

    return replace(filled, value=rewritten(filled.value))


def rated_fields(mapping: Mapping) -> tuple[str, ...]:
    """Those that are converted, and those that read them."""
    rated: list[str] = []
    for each in mapping.fields:
        if each.rate_lookups or set(rated).intersection(names_in(each.value)):
            rated.append(each.field)
    return tuple(rated)


def _column(filled: FieldMapping) -> str:
    return sql.short_name(f"_quality_amount_{filled.field.lower()}")


def _amount(value: Term) -> Term:
    """What the innermost rate multiplies."""
    products = [
        part
        for part in walk(value)
        if isinstance(part, Call) and any(_is_rate(arg) for arg in part.args)
    ]
    return products[-1].args[0]


def _is_rate(term: Term) -> bool:
    return isinstance(term, Call) and term.op == "fx_rate"
