"""Hashes of what a row says and its values do not show, which tell it from others of its id.

Ledgers store them and compare them with later ones, so what is hashed is a stored format.
"""

from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from bloomery_core.ir.entities import SOURCE_ROW_ID, FieldMapping, Mapping
from bloomery_core.ir.hidden_paths import overlap
from bloomery_core.ir.terms import Call, SourcePath, Term, names_in, paths_in, walk
from bloomery_core.lower import sql
from bloomery_core.lower.mapping.amounts import rated_fields
from bloomery_core.lower.mapping.named_terms import NamedTerms
from bloomery_core.lower.mapping.source_row import SourceRow
from bloomery_core.lower.scalars import as_text

Hash = tuple[exp.Expr, exp.Expr]
"""Where it is taken, and the hash."""


def has_unconverted(mapping: Mapping) -> bool:
    has_id = SOURCE_ROW_ID in dict(mapping.ingestion)
    return has_id and any(rule.kind == "coercible" for rule in mapping.rules)


class Unconverted:
    def __init__(
        self, mapping: Mapping, row: SourceRow, terms: Callable[[str], NamedTerms]
    ) -> None:
        self._mapping, self._row, self._terms = mapping, row, terms
        self._rated = set(rated_fields(mapping))

    def hashes(self, failures: dict[str, tuple[exp.Expr, ...]]) -> Iterator[Hash]:
        """`failures` has those of each field."""
        for each in self._mapping.fields:
            if each.field in self._rated:
                yield from self._beside_rates(each)
            else:
                yield from self._if_failed(each.field, _terms_of(each), failures[each.field])
        for name, is_malformed, text in self._row.documents():
            yield is_malformed, _hashed(name, [text])

    def _if_failed(
        self, name: str, terms: Sequence[Term], failures: Sequence[exp.Expr]
    ) -> Iterator[Hash]:
        own = [each.copy() for each in failures if not self._row.tells_of_document(each)]
        if own and (paths := self._paths(terms)):
            yield sql.any_of(own), _hashed(name, [*map(self._row.text_once, paths)])

    def _beside_rates(self, filled: FieldMapping) -> Iterator[Hash]:
        """A rate may come or go while a row is stored, so its amount is hashed in any case."""
        parts = (part for term in _terms_of(filled) for part in self._unrated(term))
        for number, part in enumerate((each for each in parts if self._paths([each])), 1):
            name, found = f"{filled.field} {number}", self._terms(filled.field).lower(part)
            yield from self._if_failed(name, [part], found.failures)
            value = self._terms(filled.field).named(found.value, "amount")
            yield sql.not_null(value.copy()), _hashed(name, [as_text(value, part.type)])

    def _unrated(self, term: Term) -> Iterator[Term]:
        """The largest parts of `term` that owe nothing to a rate."""
        is_rated = any(isinstance(part, Call) and part.op == "fx_rate" for part in walk(term))
        if not is_rated and self._rated.isdisjoint(names_in(term)):
            yield term
        elif isinstance(term, Call):
            yield from (part for arg in term.args for part in self._unrated(arg))

    def _paths(self, terms: Sequence[Term]) -> list[SourcePath]:
        """A redelivery has ingestion columns of its own, and is a copy all the same."""
        mapping = self._mapping
        return [
            path
            for path in dict.fromkeys(path for term in terms for path in paths_in(term))
            if not (path.is_index or any(overlap(path, p, mapping) for _, p in mapping.ingestion))
        ]


def _terms_of(filled: FieldMapping) -> list[Term]:
    return [term for term in (filled.value, filled.direct) if term]


def _hashed(name: str, texts: Sequence[exp.Expr]) -> exp.Expr:
    """With the row's id, so that private text is in no list of known hashes."""
    parts = [sql.op("with_length", text) for text in texts] if texts[1:] else texts
    return sql.op("md5", sql.op("concat", sql.column(SOURCE_ROW_ID), f" {name} ", *parts))
