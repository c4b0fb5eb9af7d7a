"""Extract, exclude and transform for one mapping, as CTEs in pipeline order."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from sqlglot import exp

from bloomery_core.ir.entities import INGESTED_AT, INGESTION_TYPES, Entity, Mapping, Rule
from bloomery_core.ir.terms import Call, Const, Read, Ref, SourcePath, Term, paths_in
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.mapping.layers import Layers, Rows
from bloomery_core.lower.mapping.named_terms import NamedTerms
from bloomery_core.lower.mapping.rates import Rates
from bloomery_core.lower.mapping.source_row import RAW, Judged, RejectedRow, SourceRow, folded
from bloomery_core.types import DATE, STRING, TIMESTAMP, VARIANT, LogicalType


def read_source(
    context: Context,
    entity: Entity,
    mapping: Mapping,
    *,
    prefix: str = "",
    since: exp.Expr | None = None,
) -> "Reading":
    """`since` keeps the rows ingested at that time or later, or at no known time."""
    layers = Layers(prefix, "extracted", _public_names(entity))
    reading = Reading(
        entity, mapping, SourceRow(layers, _readers(entity, mapping)), Rates(context, prefix)
    )
    reading.read_ingestion()
    table = context.source(mapping.source)
    source = Rows(table, context.capitals(table))
    stamp = dict(mapping.ingestion).get(INGESTED_AT)
    if since is None or stamp is None:
        return reading.finish(source)
    earliest = sql.coalesce(since, sql.literal(datetime.min, TIMESTAMP))
    reading.ctes[f"{prefix}horizon"] = sql.select({"since": earliest})

    def horizon() -> exp.Expr:
        return sql.scalar(sql.select(sql.columns(["since"]), f"{prefix}horizon"))

    is_recent = sql.binary(exp.GTE, sql.column(INGESTED_AT), horizon())
    layers.begin("recent", where=sql.coalesce(is_recent, exp.true()))
    if stamp.steps:
        return reading.finish(source)
    # With no OR in it, each filter lets the engine skip whole blocks of a typed source.
    filters = (
        sql.op("may_be_since", sql.column(source.spelled(str(stamp.column))), horizon()),
        sql.is_null(sql.column(source.spelled(str(stamp.column)))),
    )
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


def _readers(entity: Entity, mapping: Mapping) -> dict[str | None, str]:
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
        column: "source_json" if VARIANT in found else "source_number"
        for column, found in wanted.items()
        if VARIANT in found or not found & {STRING, DATE, TIMESTAMP}
    }


def _source_terms(mapping: Mapping) -> list[Term]:
    values = [term for each in mapping.fields for term in (each.value, each.direct) if term]
    return [*values, *mapping.exclude]


def _read_paths(mapping: Mapping) -> list[SourcePath]:
    paths = {path for term in _source_terms(mapping) for path in paths_in(term)}
    paths |= {path for _, path in mapping.ingestion}
    paths |= {SourcePath(None, is_index=True)} if mapping.each else set()
    return sorted(paths, key=str)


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
        self._failed: dict[str | None, exp.Expr] = {}
        self._violated: dict[str, exp.Expr] = {}
        self._repaired: dict[str, exp.Expr] = {}

    def violated(self, rule: Rule) -> exp.Expr:
        """True where the rule is broken; else false or NULL."""
        found = self._failed.get(rule.field) if rule.kind == "coercible" else None
        return (found or self._violated.get(rule.name) or exp.false()).copy()

    def repaired(self, rule: Rule) -> exp.Expr:
        return self._repaired.get(rule.name, exp.false()).copy()

    def excluded(self) -> exp.Expr | None:
        """Never NULL. None if no row can be excluded."""
        return sql.column(self._excluded) if self._excluded else None

    def position(self) -> exp.Expr | None:
        """A row that has no element stands in the place of its first."""
        return sql.coalesce(self._row.position(), 0) if self._mapping.each else None

    def raw(self) -> exp.Expr:
        """A variant that is enough for `read_rejects`. Only an entity that quarantines has it."""
        return self._raw.copy()

    def content_hash(self) -> exp.Expr:
        """Of all that the mapping reads. Parts carry their length, so none runs into another."""
        parts = (sql.op("with_length", text.copy()) for text in self._content)
        return sql.op("md5", sql.op("concat", *parts, ""))

    def read_ingestion(self, but: Sequence[str] = ()) -> None:
        for name, path in self._mapping.ingestion:
            if name not in but:
                self._define(name, Read(path, INGESTION_TYPES[name]))

    def finish(self, source: Rows) -> "Reading":
        if self._mapping.each:
            self._row.expand(self._mapping.each)
        self._exclude()
        self._transform()
        for rule in self._mapping.rules:
            if rule.violation:
                self._violated[rule.name] = self._broken(rule.violation, self._terms(rule.name))
        self._content = [self._row.text(path) for path in _read_paths(self._mapping)]
        self._raw = self._record() if self._entity.quarantine else sql.null(VARIANT)
        self.ctes |= self._rates.ctes() | self._layers.ctes(source)
        return self

    def _exclude(self) -> None:
        reasons = []
        for condition in self._mapping.exclude:
            found = self._terms("exclude").lower(condition)
            unless_failed = [(failure, exp.false()) for failure in found.failures]
            if _holds_for_null(condition) and unless_failed:
                reasons.append(sql.case(*unless_failed, otherwise=found.value))
            else:
                reasons.append(found.value)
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
            if failures:
                terms = self._terms(each.field)
                self._failed[each.field] = terms.named(sql.any_of(failures), "failed")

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
        assert self._entity.quarantine is not None
        redact = list(self._entity.quarantine.redact)
        if self._mapping.each and any(path.column is None for path in redact):
            redact.append(self._mapping.each)  # the other elements hold the secret too
        return self._row.raw(_recorded_paths(self._entity, self._mapping), redact)

    def _terms(self, stem: str, bound: dict[str, exp.Expr] | None = None) -> NamedTerms:
        return NamedTerms(self._row, self._rates, stem, self._excluded, bound or {})


def _holds_for_null(condition: Term) -> bool:
    return isinstance(condition, Call) and condition.op == "is_null"


def _exactly(found: Judged, term: Term) -> exp.Expr:
    """A column has exactly its declared type, where engines would infer one of their own."""
    is_cast = isinstance(found.value, sql.Op) and found.value.name in ("cast", "rescale")
    is_text = term.type == STRING and not isinstance(term, Const)
    if is_cast or is_text or isinstance(term, Read | Ref):
        return found.value
    return sql.cast(found.value, term.type)
