"""A mapping: its source, the rows that it leaves out, and its ingestion metadata."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.base.errors import Failures
from bloomery_core.base.values import Scalar, number_type, parse_number
from bloomery_core.ir.entities import (
    INGESTED_AT,
    INGESTION_TYPES,
    LOAD_ID,
    SOURCE_ROW_ID,
    Freshness,
    Mapping,
    Source,
)
from bloomery_core.ir.terms import SourcePath, Term
from bloomery_core.resolve.fields import FieldResolver
from bloomery_core.resolve.recipes import ANY_AMOUNT
from bloomery_core.spec.entities import ErasuresSpec
from bloomery_core.spec.mappings import ExcludeSpec, MappingSpec
from bloomery_core.typecheck.operations import ORDERINGS, compare
from bloomery_core.typecheck.paths import parse_path, read_first

_INGESTION_KEYS = {LOAD_ID: "load_id", INGESTED_AT: "ingested_at", SOURCE_ROW_ID: "row_id"}
_PADDED = re.compile("[+-]?0[0-9]")


def resolve_mapping(resolver: FieldResolver, failures: Failures) -> Mapping:
    """All of it but its rules."""
    spec = resolver.mapping
    exclude, before_dedupe, unmapped, each, freshness = [], [], [], None, None
    for condition in spec.exclude:
        with failures.gathering():
            exclude.append(_exclusion(condition, resolver))
            if condition.before_dedupe:
                before_dedupe.append(exclude[-1])
    for position, text in enumerate(spec.unmapped):
        with failures.gathering():
            unmapped.append(resolver.path(text, spec.at("unmapped", position)))
    if spec.each is not None:
        with failures.gathering():
            each = parse_path(spec.each, spec.at("each"), in_each=False)
    if spec.freshness:
        freshness = Freshness(**dict(spec.freshness), at=spec.freshness.at())
    mapping = Mapping(
        source=resolve_source(spec),
        fields=resolver.fields(failures),
        exclude=tuple(exclude),
        before_dedupe=tuple(before_dedupe),
        each=each,
        unmapped=tuple(sorted(set(unmapped), key=str)),
        freshness=freshness,
        at=spec.at("source"),
    )
    return replace(mapping, ingestion=_ingestion(resolver, mapping, failures))


def resolve_source(spec: MappingSpec | ErasuresSpec) -> Source:
    if isinstance(spec.source, str):
        return Source.named(spec.source, spec.at("source"))
    declared_in, name = spec.source.names
    at = spec.at("source", "source" if declared_in else "ref")
    return Source(name=name, declared_in=declared_in, is_ref=True, at=at)


def _exclusion(condition: ExcludeSpec, resolver: FieldResolver) -> Term:
    at = condition.at("from")
    of_type = _literal_type(condition.values, condition.op)
    value = read_first(resolver.paths(condition, condition.from_, "from"), of_type, at)
    return compare(condition.op, value, condition.values, condition.at("values"))


def _literal_type(values: Sequence[Scalar], op: str) -> types.LogicalType:
    """The type that the source value converts to."""
    kinds = {_type_of(value, op) for value in values}
    if op == "is_null" or not kinds:
        return types.STRING
    if kinds == {types.INT} and op in ("eq", "in"):
        return types.INT
    if all(isinstance(kind, types.EXACT) for kind in kinds):
        # A source value that overflowed would match nothing, so it has room for each literal.
        decimals = (kind for kind in (*kinds, ANY_AMOUNT) if isinstance(kind, types.DecimalType))
        whole_digits = max(kind.whole_digits for kind in decimals)
        return types.DecimalType(types.MAX_PRECISION, types.MAX_PRECISION - whole_digits)
    if all(isinstance(kind, types.NUMERIC) for kind in kinds):
        return types.FLOAT
    if kinds == {types.DATE, types.TIMESTAMP}:
        return types.TIMESTAMP
    return kinds.pop() if len(kinds) == 1 else types.STRING


def _type_of(value: Scalar, op: str) -> types.LogicalType:
    """`.5` is a number. So is `1E6` as a bound, though in a list it may be a code, as `010` is."""
    number = None if value.quoted or _PADDED.match(value.text) else parse_number(value.text)
    is_fraction = "." in value.text and "e" not in value.text.lower()
    if number is not None and (is_fraction or op in ORDERINGS):
        return number_type(number)
    return value.natural_type


def _ingestion(
    resolver: FieldResolver, mapping: Mapping, failures: Failures
) -> tuple[tuple[str, SourcePath], ...]:
    named, needed, supplied = resolver.mapping.ingestion, _needed(resolver), []
    for column in INGESTION_TYPES:
        key, usual = _INGESTION_KEYS[column], SourcePath(column)
        if named and (text := getattr(named, key)) is not None:
            with failures.gathering():
                supplied.append((column, parse_path(text, named.at(key), in_each=False)))
        # A field that reads the column also shows that the source has it.
        elif usual in mapping.unmapped or (column in needed and usual in mapping.paths_read):
            supplied.append((column, usual))
    return tuple(supplied)


def _needed(resolver: FieldResolver) -> Collection[str]:
    entity = resolver.entity
    ranking = (entity.dedupe.field, *entity.dedupe.tie_break) if entity.dedupe else ()
    is_timed = entity.arrival_lag is not None or resolver.mapping.freshness
    return (*ranking, INGESTED_AT) if is_timed else ranking
