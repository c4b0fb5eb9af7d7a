"""Extract, exclude and transform for one mapping, as CTEs in pipeline order."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlglot import exp

from bloomery_core.base.types import BOOL, DATE, STRING, TIMESTAMP, VARIANT, LogicalType
from bloomery_core.ir.entities import (
    INGESTED_AT,
    INGESTION_TYPES,
    SOURCE_ROW_ID,
    Entity,
    Mapping,
    Rule,
)
from bloomery_core.ir.terms import Call, Const, Read, Ref, SourcePath, Term
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.mapping.amounts import amounts_of
from bloomery_core.lower.mapping.bounds import bound
from bloomery_core.lower.mapping.layers import Layers, Rows
from bloomery_core.lower.mapping.named_terms import NamedTerms
from bloomery_core.lower.mapping.rates import Rates
from bloomery_core.lower.mapping.source_row import RAW, Judged, RejectedRow, SourceRow, folded
from bloomery_core.lower.mapping.unconverted import Hash, Unconverted, has_unconverted
from bloomery_core.lower.redaction import hidden_in_raw
from bloomery_core.lower.scalars import as_text

HASH = "_quality_hash"
HORIZON = "horizon"
"""Ends the name of the bound on a source's rows."""


class Stretch(NamedTuple):
    """The rows to read, beside those that were ingested at no known time."""

    since: exp.Query
    """The query of a bound."""
    holds: exp.Expr
    """A condition on `_ingested_at`, which is false before `since`."""


def read_source(
    context: Context,
    entity: Entity,
    mapping: Mapping,
    *,
    prefix: str = "",
    stretch: Stretch | None = None,
) -> "Reading":
    layers = Layers(prefix, "extracted", _public_names(entity))
    table = context.source(mapping.source)
    source = Rows(table, context.capitals(table))
    row = SourceRow(layers, source, _texts(entity, mapping))
    reading = Reading(entity, mapping, row, Rates(context, prefix))
    reading.read_ingestion()
    stamp = dict(mapping.ingestion).get(INGESTED_AT)
    if stretch is None or stamp is None:
        return reading.finish(source)
    layers.begin("recent", where=sql.any_of([sql.is_null(sql.column(INGESTED_AT)), stretch.holds]))
    if stamp.steps:
        return reading.finish(source)
    # Apart, each filter lets the engine skip whole blocks of a typed source.
    column = source.column(str(stamp.column))
    reading.ctes[prefix + HORIZON] = stretch.since
    # A time before the year 1, such as `-infinity`, is as unknown as NULL.
    bounds = {"since": bound(prefix + HORIZON), "not_since": sql.literal(datetime.min, TIMESTAMP)}
    filters = (sql.reading(how, column, sql.column(column.name), at) for how, at in bounds.items())
    read = dict.fromkeys(path.column for path in _recorded_paths(entity, mapping) if path.column)
    arrivals = sql.union_all([source.select(sql.columns(read), f) for f in filters])
    reading.ctes[f"{prefix}arrivals"] = arrivals
    return reading.finish(Rows(f"{prefix}arrivals"))


def read_rejects(
    context: Context,
    entity: Entity,
    mapping: Mapping,
    rejects: str,
    carried: Sequence[str],
    *,
    prefix: str = "",
) -> "Reading":
    """`rejects` names a CTE with `_raw`, and the `carried` columns that pass through."""
    layers = Layers(prefix, "extracted", [*_public_names(entity), *carried])
    for name in carried:
        layers.pick(name, sql.column(name))
    reading = Reading(entity, mapping, RejectedRow(layers), Rates(context, prefix))
    reading.read_ingestion(but=carried)
    return reading.finish(Rows(rejects))


def read_stored(
    context: Context,
    entity: Entity,
    mapping: Mapping,
    rows: str,
    carried: dict[str, str],
    *,
    prefix: str,
) -> "Reading":
    """The CTE `rows` is the source. `carried` has columns of it that pass through, by new names."""
    layers = Layers(prefix, "extracted", [*_public_names(entity), *carried])
    for name, column in carried.items():
        layers.pick(name, sql.column(column))
    return Reading(entity, mapping, SourceRow(layers), Rates(context, prefix)).finish(Rows(rows))


def _texts(entity: Entity, mapping: Mapping) -> dict[str | None, str]:
    """A column that is read as JSON may be a struct, and one read as a number is no instant."""
    wanted: dict[str | None, set[LogicalType]] = defaultdict(set)
    pending = _source_terms(mapping)
    while pending:
        match pending.pop():
            case Read(path, of) | Call("parse", (Read(path),), of):
                wanted[path.column].add(of)
            case Call(args=args):
                pending += args
    for name, path in mapping.ingestion:
        wanted[path.column].add(INGESTION_TYPES[name])
    redact = entity.quarantine.redact if entity.quarantine else ()
    for path in (*_read_paths(mapping), *mapping.unmapped, *redact):
        if path.steps:
            wanted[path.column].add(VARIANT)
    if mapping.each:
        wanted[mapping.each.column].add(VARIANT)
    return {
        column: "json" if VARIANT in found else "number"
        for column, found in wanted.items()
        if VARIANT in found or not found & {STRING, DATE, TIMESTAMP}
    }


def _source_terms(mapping: Mapping) -> list[Term]:
    values = [term for each in mapping.fields for term in (each.value, each.direct) if term]
    return [*values, *mapping.exclude]


def _read_paths(mapping: Mapping) -> list[SourcePath]:
    index = [SourcePath(None, is_index=True)] if mapping.each else []
    return sorted({*mapping.paths_read, *index}, key=str)


def _recorded_paths(entity: Entity, mapping: Mapping) -> list[SourcePath]:
    paths = [*filter(None, [mapping.each]), *_read_paths(mapping)]
    if entity.quarantine:
        hidden = {folded(path) for path in entity.quarantine.redact if not path.steps}
        paths += [path for path in mapping.unmapped if folded(path) not in hidden]
    return paths


def _public_names(entity: Entity) -> list[str]:
    return [*entity.field_named, *INGESTION_TYPES, RAW, "_source"]


class Reading:
    """The last of `ctes` has each field under its own name. The methods give trees over it."""

    def __init__(self, entity: Entity, mapping: Mapping, row: SourceRow, rates: Rates) -> None:
        self.ctes: dict[str, exp.Query] = {}
        self._entity, self._mapping, self._row, self._rates = entity, mapping, row, rates
        self._layers = row.layers
        self._excluded: str | None = None
        self._ignored: str | None = None
        self._amounts: dict[str, exp.Expr] = {}
        self._failures: dict[str, tuple[exp.Expr, ...]] = {}
        self._failed: dict[str | None, exp.Expr] = {}
        self._unconverted: list[Hash] = []
        self._violated: dict[str, exp.Expr] = {}
        self._repaired: dict[str, exp.Expr] = {}

    def violated(self, rule: Rule) -> exp.Expr:
        """True where the rule is broken; else false or NULL."""
        found = self._failed.get(rule.field) if rule.kind == "coercible" else None
        return found or self._violated.get(rule.name) or exp.false()

    def repaired(self, rule: Rule) -> exp.Expr:
        return self._repaired.get(rule.name, exp.false()).copy()

    def excluded(self) -> exp.Expr | None:
        """Never NULL. None if no row can be excluded."""
        return sql.column(self._excluded) if self._excluded else None

    def ignored(self) -> exp.Expr | None:
        """Excluded `before_dedupe`."""
        return sql.column(self._ignored) if self._ignored else None

    def amount(self, column: str) -> exp.Expr:
        """A converted field's amount as text: blank for NULL, and `?` if it did not convert."""
        return self._amounts.get(column, sql.null(STRING)).copy()

    def unconverted(self) -> list[Hash]:
        """A reject's `raw` gives none, since it may lack some of the text."""
        return [(where.copy(), hashed.copy()) for where, hashed in self._unconverted]

    def position(self) -> exp.Expr | None:
        """A row that has no element stands in the place of its first."""
        return sql.coalesce(self._row.position(), 0) if self._mapping.each else None

    def raw(self) -> exp.Expr:
        """A variant that is enough for `read_rejects`. Only an entity that quarantines has it."""
        return self._raw

    def content_hash(self) -> exp.Expr:
        """Of all that the mapping reads."""
        return self._hash.copy()

    def read_ingestion(self, but: Sequence[str] = ()) -> None:
        self._row.tells_failures = False  # a NULL there is a failure already
        for name, path in self._mapping.ingestion:
            if name not in but:
                self._define(name, Read(path, INGESTION_TYPES[name]))
        self._row.tells_failures = True

    def finish(self, source: Rows) -> "Reading":
        if self._mapping.each:
            self._row.expand(self._mapping.each)
        self._exclude()
        self._transform()
        if self._entity.has_ledger:
            self._keep_amounts()
        if has_unconverted(self._mapping) and not isinstance(self._row, RejectedRow):
            hashes = Unconverted(self._mapping, self._row, self._terms).hashes(self._failures)
            self._unconverted = [*hashes]
        for rule in self._mapping.rules:
            if rule.violation:
                self._violated[rule.name] = self._broken(rule.violation, self._terms(rule.name))
        self._raw = self._record() if self._entity.quarantine else sql.null(VARIANT)
        if self._needs_hash():
            self._hash = self._hashed(_read_paths(self._mapping))
        self.ctes |= self._rates.ctes() | self._layers.ctes(source)
        return self

    def _needs_hash(self) -> bool:
        entity, mapping = self._entity, self._mapping
        tells_rows_apart = entity.has_ledger or entity.quarantine or entity.dedupe
        has_no_id = SOURCE_ROW_ID not in dict(mapping.ingestion)
        return bool(tells_rows_apart and has_no_id and (entity.fields or entity.quarantine))

    def _hashed(self, paths: list[SourcePath]) -> exp.Expr:
        """A ledger hashes every row, and so as early as it can."""
        texts = self._row.unpicked_texts(paths) if self._entity.has_ledger else None
        if texts:
            return self._layers.pick(HASH, _md5_of(texts))
        return _md5_of([*map(self._row.unnamed_text, paths)])

    def _exclude(self) -> None:
        reasons, early = [], []
        for condition in self._mapping.exclude:
            found = self._terms("exclude").lower(condition)
            unless_failed = [(failure, exp.false()) for failure in found.failures]
            if _holds_for_null(condition) and unless_failed:
                reasons.append(sql.case(*unless_failed, otherwise=found.value))
            else:
                reasons.append(found.value)
            if condition in self._mapping.before_dedupe:
                early.append(reasons.pop())
        if early:
            self._ignored = self._layers.private("ignored")
            reasons.append(self._layers.add(self._ignored, sql.is_true(sql.any_of(early))))
        if self._mapping.each:
            is_readable = sql.negate(self._row.is_unreadable())
            reasons.append(sql.all_of([sql.is_null(self._row.position()), is_readable]))
        if reasons:
            self._excluded = self._layers.private("excluded")
            self._layers.add(self._excluded, sql.coalesce(sql.any_of(reasons), exp.false()))

    def _transform(self) -> None:
        filled = {each.field for each in self._mapping.fields}
        for field in self._entity.fields:
            if field.name not in filled:
                self._layers.add(field.name, sql.null(field.type))
        repairs = {rule.field: rule for rule in self._mapping.rules if rule.repair}
        for each in self._mapping.fields:
            if each.field in repairs:
                failures = self._define_repaired(each.field, each.value, repairs[each.field])
            else:
                failures = self._define(each.field, each.value)
            if each.direct:
                failures += self._define(f"{each.field}__direct", each.direct)
            self._failures[each.field] = failures
            if [*map(type, failures)] == [sql.Reading]:
                self._failed[each.field] = failures[0]
            elif failures:
                terms = self._terms(each.field)
                self._failed[each.field] = terms.named(sql.any_of(failures), "failed")

    def _keep_amounts(self) -> None:
        for column, each in amounts_of(self._mapping).items():
            found = self._terms(each.field).lower(each.value)
            failed = [sql.when(sql.any_of(found.failures), "?")] if found.failures else []
            self._amounts[column] = sql.coalesce(*failed, as_text(found.value, each.value.type), "")

    def _define(self, name: str, term: Term) -> tuple[exp.Expr, ...]:
        found = self._terms(name).lower(term, called=name)
        if not (isinstance(found.value, exp.Column) and found.value.name == name):
            self._layers.add(name, _exactly(found, term))
        return found.failures

    def _define_repaired(self, name: str, term: Term, rule: Rule) -> tuple[exp.Expr, ...]:
        """The field takes the repaired value only where that passes the rule."""
        assert rule.violation is not None
        assert rule.repair is not None
        original, candidate, is_repaired = (
            self._layers.private(f"{name}_{what}") for what in ("read", "candidate", "repaired")
        )
        failures = self._define(original, term)
        before = self._terms(name, {name: sql.column(original)})
        attempt = before.lower(rule.repair)
        self._layers.add(candidate, _exactly(attempt, rule.repair))
        after = self._terms(name, {name: sql.column(candidate)})
        still_broken = sql.any_of([self._broken(rule.violation, after), *attempt.failures])
        is_mended = sql.all_of(
            [
                sql.coalesce(self._broken(rule.violation, before), exp.false()),
                sql.negate(sql.coalesce(still_broken, exp.false())),
            ]
        )
        self._repaired[rule.name] = self._layers.add(is_repaired, is_mended)
        choice = sql.case(
            (sql.column(is_repaired), sql.column(candidate)), otherwise=sql.column(original)
        )
        self._layers.add(name, sql.cast(choice, term.type))
        return failures

    def _broken(self, violation: Term, terms: NamedTerms) -> exp.Expr:
        """A rule that cannot be judged, because a CAST in it fails, counts as broken."""
        found = terms.lower(violation)
        return sql.any_of([found.value, *found.failures])

    def _record(self) -> exp.Expr:
        hidden = hidden_in_raw(self._entity, self._mapping)
        return self._row.record(_recorded_paths(self._entity, self._mapping), hidden)

    def _terms(self, stem: str, bound: dict[str, exp.Expr] | None = None) -> NamedTerms:
        return NamedTerms(self._row, self._rates, stem, self._excluded, bound or {})


def _md5_of(texts: list[exp.Expr]) -> exp.Expr:
    """Parts carry their length, so none runs into another."""
    parts = [sql.op("with_length", text) for text in texts]
    return sql.op("md5", sql.op("concat", *parts) if parts else sql.cast("", STRING))


def _holds_for_null(condition: Term) -> bool:
    return isinstance(condition, Call) and condition.op == "is_null"


def _exactly(found: Judged, term: Term) -> exp.Expr:
    """A column has exactly its declared type, where engines would infer one of their own."""
    is_cast = isinstance(found.value, sql.Op) and found.value.name in ("cast", "rescale")
    is_plain = term.type in (STRING, BOOL) and not isinstance(term, Const)
    if is_cast or is_plain or isinstance(term, Read | Ref):
        return found.value
    return sql.cast(found.value, term.type)
