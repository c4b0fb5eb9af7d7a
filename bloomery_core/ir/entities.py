"""Entities, the mappings that fill them, and the rules that judge their rows."""

import dataclasses
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple, Self

from bloomery_core.base.location import NOWHERE, Location
from bloomery_core.base.types import STRING, TEMPORAL, TIMESTAMP, LogicalType
from bloomery_core.ir.node import Disposition, Materialization, Metadata, Node, Partition
from bloomery_core.ir.terms import Call, SourcePath, Term, paths_in, walk

INGESTED_AT, LOAD_ID, SOURCE_ROW_ID = "_ingested_at", "_load_id", "_source_row_id"
INGESTION_TYPES = {LOAD_ID: STRING, INGESTED_AT: TIMESTAMP, SOURCE_ROW_ID: STRING}


@dataclass(frozen=True, kw_only=True)
class Field(Node):
    name: str
    type: LogicalType
    required: bool = False
    canonical: str | None = None
    determines: tuple[str, ...] = ()
    classification: Literal["public", "internal", "pii", "secret"] | None = None
    """As stated, or else the highest of those that its value reads."""
    renamed_from: str | None = None
    description: str | None = None
    classified_at: Location = dataclasses.field(default=NOWHERE, compare=False, repr=False)

    @property
    def is_sensitive(self) -> bool:
        return self.classification in ("pii", "secret")


@dataclass(frozen=True, kw_only=True)
class Source(Node):
    """What a mapping reads. With no schema and no `is_ref`, it is in the bronze layer."""

    name: str
    schema: str | None = None
    catalog: str | None = None
    is_ref: bool = False
    declared_in: str | None = None
    """With `is_ref`: the dbt source that declares this table."""

    @classmethod
    def named(cls, dotted: str, at: Location) -> Self:
        """From `name`, `schema.name` or `catalog.schema.name`."""
        *qualifiers, name = dotted.split(".")
        catalog, schema = [None, None, *qualifiers][-2:]
        return cls(name=name, schema=schema, catalog=catalog, at=at)

    def __str__(self) -> str:
        return ".".join(filter(None, (self.catalog, self.schema or self.declared_in, self.name)))


@dataclass(frozen=True, kw_only=True)
class Freshness(Node):
    warn_after: timedelta | None
    error_after: timedelta | None

    @property
    def limits(self) -> tuple[tuple[str, timedelta], ...]:
        """Those that are stated, by level."""
        levels = (("warn", self.warn_after), ("error", self.error_after))
        return tuple((level, age) for level, age in levels if age)


@dataclass(frozen=True, kw_only=True)
class FieldMapping(Node):
    field: str
    value: Term
    """Of the field's type. It reads source paths, and other fields of the entity by `Ref`."""
    recipe: str | None = None
    operands: tuple[tuple[SourcePath, str], ...] = ()
    """The paths that a recipe binds to canonical fields, and the names of those."""
    direct: Term | None = None
    """The value of `<field>__direct`."""
    zone_in: str | None = None
    currency: str | None = None
    """The code that the value is in, where `currency_in` or `convert` says so."""
    currency_column: str | None = None
    """The field that holds that code, where `currency_in` names one and nothing converts."""
    recipe_at: Location = dataclasses.field(default=NOWHERE, compare=False, repr=False)
    """Where the catalog says what the recipe computes."""

    @property
    def rate_lookups(self) -> list[Call]:
        """One for each `convert` in its chain."""
        parts = walk(self.value)
        return [part for part in parts if isinstance(part, Call) and part.op == "fx_rate"]


class Span(NamedTuple):
    """The fields that make a row a half-open range, and say whose it is."""

    per: tuple[str, ...]
    start: str
    end: str


@dataclass(frozen=True, kw_only=True)
class Rule(Node):
    """A judgement of one row, written or implicit."""

    name: str
    kind: str
    """The `rule:` as written; or `assert`, `direct` or `ingestion`, which always block."""
    disposition: Disposition
    field: str | None = None
    violation: Term | None = None
    """True on a row that breaks the rule. `coercible` has none, nor a rule that spans rows."""
    relationship: str | None = None
    """The `via` of a `referential` rule."""
    span: Span | None = None
    """What a `no_overlap` rule compares."""
    repair: Term | None = None
    """The mended value. If that breaks the rule too, `disposition` applies."""
    is_implicit: bool = False

    @property
    def spans_rows(self) -> bool:
        return self.kind in ("unique", "referential", "no_overlap")


@dataclass(frozen=True, kw_only=True)
class Mapping(Node):
    source: Source
    fields: tuple[FieldMapping, ...]
    """Key and other fields, each after those that it reads. Unfilled fields are absent."""
    rules: tuple[Rule, ...] = ()
    """All that judges this mapping's rows, the entity's own rules included, sorted by name."""
    ingestion: tuple[tuple[str, SourcePath], ...] = ()
    """Where the source has each column of `INGESTION_TYPES` that it supplies."""
    exclude: tuple[Term, ...] = ()
    before_dedupe: tuple[Term, ...] = ()
    """Those of `exclude` whose rows are no version of their key, and so outrank nothing."""
    each: SourcePath | None = None
    unmapped: tuple[SourcePath, ...] = ()
    freshness: Freshness | None = None
    secret_columns: tuple[str, ...] = ()
    """Where the source is one of the project's own tables, its `secret` columns."""

    @cached_property
    def field_named(self) -> dict[str, FieldMapping]:
        return {each.field: each for each in self.fields}

    @cached_property
    def paths_read(self) -> tuple[SourcePath, ...]:
        """Those that decide a row's values, its identity, or whether it is excluded."""
        terms = (term for filled in self.fields for term in (filled.value, filled.direct) if term)
        read = (path for term in (*terms, *self.exclude) for path in paths_in(term))
        return tuple(dict.fromkeys((*read, *(path for _, path in self.ingestion))))

    @cached_property
    def _text(self) -> str:
        """Most of what each fingerprint of its entity hashes."""
        names = (each.name for each in dataclasses.fields(self) if each.repr)
        return f"Mapping({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def __repr__(self) -> str:
        return self._text

    def __getstate__(self) -> dict[str, object]:
        """With what every compile would otherwise work out again for an unedited mapping."""
        return vars(self) | {"_text": self._text, "paths_read": self.paths_read}


@dataclass(frozen=True, kw_only=True)
class Dedupe(Node):
    order: tuple[str, ...]
    """`field`, then the tie-breaks: fields or ingestion columns."""


@dataclass(frozen=True, kw_only=True)
class Quarantine(Node):
    retention: timedelta
    redact: tuple[SourcePath, ...] = ()
    places: tuple[Location, ...] = dataclasses.field(default=(), compare=False, repr=False)
    """Where each path of `redact` is written."""
    fail_above: Decimal | None = None
    """The percentage of a build's rows that may be rejected."""


@dataclass(frozen=True, kw_only=True)
class History(Node):
    changed_at: str | None = None
    """The field that dates a version; None where versions are observed."""
    closes_deletes: bool = False


@dataclass(frozen=True, kw_only=True)
class Erasure(Node):
    """What an entity forgets of the people whom a table of requests names."""

    entity: str
    """The one that states it: this entity, or one that it derives from."""
    by: tuple[str, ...]
    """The fields that name a person."""
    fields: tuple[str, ...] = ()
    """Those that become NULL."""
    removes_rows: bool = False
    """Whether a key is personal, here or upstream, so that a person's rows go."""
    requests: Mapping | None = None
    """Fills `by` from that table. Only the entity that states the erasure has it."""
    is_by_key: bool = False
    """Whether `by` holds the key of the rows that a request names by a personal value."""
    number: int = 0
    """Tells apart those that follow from one entity's requests, as for a buyer and a seller."""


@dataclass(frozen=True, kw_only=True)
class Entity(Node):
    name: str
    grain: str
    key: tuple[str, ...]
    fields: tuple[Field, ...]
    mappings: tuple[Mapping, ...]
    """Sorted by source. An entity that nothing maps is not built."""
    materialization: Materialization = Materialization.FULL
    partition_by: tuple[Partition, ...] = ()
    cluster_by: tuple[str, ...] = ()
    arrival_lag: timedelta = timedelta(days=3)
    deletes: Literal["ignore", "remove"] | None = None
    """As stated, or as a written `materialization` implies. None where `partition_by` decides."""
    max_loss: Decimal = Decimal(50)
    """The percentage of its rows that one build may take away."""
    dedupe: Dedupe | None = None
    quarantine: Quarantine | None = None
    history: History | None = None
    """Set for `scd: type2`."""
    erasures: tuple[Erasure, ...] = ()
    untraced_erasures: tuple[Erasure, ...] = ()
    """Those upstream, for whose people this entity has private values and no name."""
    metadata: Metadata = dataclasses.field(default_factory=Metadata)
    step: str | None = None
    """The ref of the step that writes it."""
    opaque_columns: tuple[str, ...] = dataclasses.field(default=(), compare=False, repr=False)
    """That step's `Binary` and `Any` columns. They are in the table, and are not fields."""

    @cached_property
    def field_named(self) -> dict[str, Field]:
        return {each.name: each for each in self.fields}

    @cached_property
    def version_key(self) -> tuple[str, ...]:
        """What no two kept rows share."""
        changed_at = self.history and self.history.changed_at
        return (*self.key, changed_at) if changed_at else self.key

    @property
    def snapshot_date(self) -> str | None:
        """A date that is only part of the key, so that one thing may have a row for each."""
        dates = (name for name in self.key if isinstance(self.field_named[name].type, TEMPORAL))
        return next(dates, None) if len(self.key) > 1 else None

    @property
    def readings(self) -> tuple[Mapping, ...]:
        """Its mappings, and that of its requests for erasure."""
        return (*self.mappings, *filter(None, (each.requests for each in self.erasures)))

    @property
    def has_ledger(self) -> bool:
        """Whether judged rows outlive the build. Closing deletes needs the whole source."""
        history = self.history or History()
        is_full = self.materialization == Materialization.FULL or history.closes_deletes
        return bool(history.changed_at) or not is_full

    @property
    def removes_deletes(self) -> bool:
        """Whether a row that leaves the source is forgotten. A dated version never is."""
        is_dated = bool(self.history and self.history.changed_at)
        return not (is_dated or (self.has_ledger and self.deletes == "ignore"))

    @property
    def ruled_unique(self) -> list[tuple[str]]:
        """The fields that a `unique` rule makes keys. Within a partition, it says too little."""
        rules = self.mappings[0].rules if len(self.mappings) == 1 and not self.partition_by else ()
        kept = (r for r in rules if r.kind == "unique" and r.disposition != Disposition.FLAG)
        return [(rule.field,) for rule in kept if rule.field]

    @property
    def declares_rules(self) -> bool:
        return any(not rule.is_implicit for mapping in self.mappings for rule in mapping.rules)


@dataclass(frozen=True, kw_only=True)
class Relationship(Node):
    name: str
    from_entity: str
    to_entity: str
    via: tuple[tuple[str, str], ...]
    """Pairs of a field of `from_entity` and a field of `to_entity`."""
    cardinality: Literal["many_to_one", "one_to_one", "one_to_many"]
    by_day: tuple[tuple[str, str], ...] = ()
    """The pairs of `via` that join a timestamp with a date, each with the timestamp first."""

    @property
    def via_reversed(self) -> tuple[tuple[str, str], ...]:
        return tuple((theirs, ours) for ours, theirs in self.via)
