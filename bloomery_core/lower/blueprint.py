"""What a host is asked to build. Every decision about meaning is already taken here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, TypeVar

from sqlglot import exp

from bloomery_core.base.location import NOWHERE, Location
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.node import Metadata, Partition
from bloomery_core.ir.project import Exposure
from bloomery_core.ir.steps import Step

RUN_DATE_VARIABLE = "BLOOMERY_RUN_DATE"
"""The environment variable that sets `run_date`."""
ALLOW_LOSS = "BLOOMERY_ALLOW_LOSS"
"""The variable that lists the entities for which `may_lose` is true."""

_Node = TypeVar("_Node", bound=exp.Expr)
_PLAIN = frozenset({bool, str, tuple, type(None)})
_LEAVES = _PLAIN | {exp.Column, exp.Identifier, exp.Literal}


@dataclass(frozen=True)
class Column:
    name: str
    type: LogicalType
    required: bool = False
    description: str | None = None
    classification: str | None = None

    @property
    def is_sensitive(self) -> bool:
        return self.classification in ("pii", "secret")


@dataclass(frozen=True)
class Own:
    """A relation of the blueprint."""

    schema: str
    name: str
    known_as: str | None = None
    """Set where a relation of another schema has the same `name`."""

    @property
    def model(self) -> str:
        """Unique across schemas."""
        return self.known_as or self.name

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"


@dataclass(frozen=True)
class Stored:
    """The rows that a relation holds as the statement starts, under today's `columns`.

    A column that the table does not have yet reads as NULL. There are no rows before the
    relation's first build, nor while a derived one is being built afresh.
    """

    relation: Own
    columns: tuple[Column, ...]


@dataclass(frozen=True)
class Published:
    """The rows that readers see in a relation, before this build replaces them. Reading them
    makes no dependency. A column that is not there reads as NULL, and a table as no rows.
    """

    relation: Own
    columns: tuple[Column, ...]
    is_receipt: bool = False
    """Read the relation's receipt instead."""

    @property
    def name(self) -> Own:
        return receipt_name(self.relation) if self.is_receipt else self.relation


def receipt_name(relation: Own) -> Own:
    return Own(relation.schema, f"{relation.name}__built")


@dataclass(frozen=True)
class External:
    """A table that something else loads."""

    catalog: str | None
    schema: str
    name: str
    is_unqualified: bool = False
    """The spec gives no schema, so on dbt a seed of this name is that table."""


@dataclass(frozen=True)
class HostModel:
    """A hand-written model or seed, by its unqualified name."""

    name: str
    at: Location = field(default=NOWHERE, compare=False)
    declared_in: str | None = None
    """Set where it is no model, but a table of the dbt source of this name."""


Input = Own | Stored | Published | External | HostModel


@dataclass(frozen=True)
class SourceColumn:
    """Its type is known only to the host, as it builds."""

    table: Input
    name: str


@dataclass(frozen=True)
class Rebuilt:
    """A table that each build replaces, in one step, with the rows of its query."""


@dataclass(frozen=True)
class View:
    """No rows are stored: readers run its query."""


@dataclass(frozen=True)
class Upserted:
    """A table whose rows outlive builds and spec edits: the query's rows replace those with
    the same `key`, in one step. Key columns are never NULL and never repeat in the query.
    """

    key: tuple[str, ...]
    is_permanent: bool = False
    """Not even a full refresh or a restatement replaces it. Any other table they may replace with
    the query's rows: where `is_rebuild` is true, the query gives all that are to stay."""
    is_derived: bool = False
    """Its inputs hold all of its rows, so the host builds it afresh when its columns change.
    Otherwise the table is altered in place, and loses nothing."""
    checkpoints: tuple[str, ...] = ()
    """CTEs that the query reads several times. An engine that inlines them gets them as tables."""
    tombstone: str | None = None
    """One more column of a derived table's query, never NULL and not stored. Where it is true, the
    row deletes its key."""
    bounds: tuple[str, ...] = ()
    """CTEs of one timestamp, which a later CTE reads once. An engine that `prunes_by_constants`
    gets the value there instead."""
    pruned_by: str | None = None
    """A date or timestamp column, by which such an engine can skip the rows that a build leaves."""


@dataclass(frozen=True)
class Snapshot:
    """The host's own record of versions. The query gives each `key` once, never NULL.

    The host adds `valid_from` and `valid_to`, in UTC, and opens a version whenever `watched`
    changes. It is never emptied, and takes new columns in place.
    """

    key: tuple[str, ...]
    watched: str
    closes_deletes: bool


Storage = Rebuilt | View | Upserted | Snapshot


@dataclass(frozen=True)
class PythonCall:
    step: Step
    inputs: tuple[tuple[str, Input], ...]
    """By the function's parameter."""


@dataclass(frozen=True, kw_only=True)
class Check:
    """A dbt test or a SQLMesh audit, run after its relation is built."""

    name: str
    """Unique in the blueprint."""
    description: str
    offenders: exp.Query
    """No rows means a pass. It reads the relation, and relations that the relation reads."""
    is_blocking: bool


@dataclass(frozen=True, kw_only=True)
class Relation:
    name: Own
    subject: str
    """The name of the published relation that this one serves; its own, if it is no helper."""
    spec_file: str
    columns: tuple[Column, ...]
    """What the query returns, with exactly these types."""
    query: exp.Query
    storage: Storage = Rebuilt()
    key: tuple[str, ...] = ()
    partition_by: tuple[Partition, ...] = ()
    cluster_by: tuple[str, ...] = ()
    metadata: Metadata = field(default_factory=Metadata)
    gate: exp.Query | None = None
    """Runs before the write, and raises in the engine if the inputs fail a blocking check."""
    verdict: exp.Query | None = None
    """Raises if the rows just written would not pass the next gate. A host that builds once per
    interval runs it after the write, so that the next attempt reads the corrected source."""
    after: tuple[exp.Expr, ...] = ()
    """Statements that change only this relation, run after each write. They are idempotent."""
    erased_rows: exp.Expr | None = None
    """After each write, these rows lose their values in columns that the specs no longer name."""
    stale_rows: exp.Query | None = None
    """After the write, one count: stored rows that an earlier version of the specs judged."""
    receipt: exp.Query | None = None
    """A row of constants, which the host keeps as a view once readers see what was built."""
    checks: tuple[Check, ...] = ()
    python: PythonCall | None = None
    """Set where a function gives the rows. `query` is then an empty SELECT of `columns`."""
    needs_utc: bool = False
    """Its query has users' SQL that may follow the session's time zone, so it runs in UTC."""
    declares_not_null: bool = False
    """The warehouse's own table has NOT NULL on each required column."""
    takes_over: Own | None = None
    """Its query gives every row of this helper and adds only constants, and once the gate has
    passed the helper's other columns are NULL. So a host may rename it, and leave a view."""
    waits_for: tuple[Own, ...] = ()
    """Relations that it does not read, and whose failure must hold it back all the same."""

    @property
    def not_null(self) -> list[str]:
        return [each.name for each in self.columns if each.required and self.declares_not_null]

    @property
    def partitions(self) -> tuple[Partition, ...]:
        """For an engine that prunes: those stated, or else the months that bound a build."""
        pruned_by = self.storage.pruned_by if isinstance(self.storage, Upserted) else None
        return self.partition_by or ((Partition(pruned_by, "months"),) if pruned_by else ())

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        """All that must be built first: what the query, the gate and the statements read."""
        found = map(input_of, find_all(exp.Table, self.query, self.gate, *self.after))
        read = (
            each.relation if isinstance(each, Stored) else each
            for each in found
            if not isinstance(each, Published)
        )
        passed = (each for _, each in self.python.inputs) if self.python else ()
        needed = (each for each in (*read, *passed, *self.waits_for) if each and each != self.name)
        return tuple(dict.fromkeys(needed))


@dataclass(frozen=True, kw_only=True)
class SourceFreshness:
    loaded_at: exp.Expr
    """A UTC timestamp, over the source's unqualified columns."""
    limits: tuple[tuple[str, timedelta], ...]
    """The ages past which the newest row is stale, at the level `warn` or `error`."""


@dataclass(frozen=True, kw_only=True)
class SourceTable:
    name: External
    columns: tuple[str, ...]
    """Those that the specs read. Their types are not known."""
    freshness: SourceFreshness | None = None


@dataclass(frozen=True, kw_only=True)
class Consumer:
    exposure: Exposure
    reads: tuple[Own, ...]


@dataclass(frozen=True, kw_only=True)
class Replay:
    """Statements that judge an entity's rejects again and merge what passes, in order."""

    entity: str
    statements: tuple[exp.Expr, ...]
    readiness: exp.Query
    """No rows. It fails until a build has given the ledger today's columns."""
    unresolved: exp.Query
    """One count: the entity's rejects that are still open."""
    incomplete: exp.Query
    """One count: those of them that are not judged again, because `raw` lacks a secret."""


@dataclass(frozen=True)
class Lowered:
    relations: tuple[Relation, ...]
    replay: Replay | None = None


@dataclass(frozen=True)
class Part:
    """Relations that are lowered together and on demand, so a host can take one part at a time."""

    lower: Callable[[], Lowered]
    basis: object = None
    """Where two parts have bases with one `repr`, they lower alike. None makes no such promise."""

    @contextmanager
    def lowered(self) -> Iterator[Lowered]:
        """For one use. Its trees are then freed at once, at half the cycle collector's cost."""
        yield (lowered := self.lower())
        nodes: list[Any] = [list(lowered.replay.statements)] if lowered.replay else []
        for each in lowered.relations:
            nodes += (each.query, each.gate, *each.after, *(c.offenders for c in each.checks))
        for node in nodes:
            if (kind := type(node)) is list:
                nodes += node
            elif kind not in _PLAIN and isinstance(node, exp.Expr):
                node.parent = None
                if kind not in _LEAVES:
                    nodes += node.args.values()


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    parts: tuple[Part, ...]
    sources: tuple[SourceTable, ...] = ()
    host_models: tuple[HostModel, ...] = ()
    consumers: tuple[Consumer, ...] = ()

    @property
    def relations(self) -> tuple[Relation, ...]:
        return tuple(relation for part in self._lowered for relation in part.relations)

    @property
    def replays(self) -> tuple[Replay, ...]:
        return tuple(part.replay for part in self._lowered if part.replay)

    @cached_property
    def _lowered(self) -> list[Lowered]:
        return [part.lower() for part in self.parts]


def input_of(table: exp.Table) -> Input | None:
    """What a table node stands for; None for a CTE."""
    found: Input | None = table.meta.get("input")
    return found


def find_all(wanted: type[_Node], *trees: exp.Expr | None) -> list[_Node]:
    """Nodes of exactly this class. Faster than SQLGlot's method: it never looks inside leaves."""
    found, nodes = [], list[Any](trees)
    for node in nodes:
        kind = type(node)
        if kind is wanted:
            found.append(node)
        if kind is list:
            nodes += node
        elif kind not in _LEAVES and isinstance(node, exp.Expr):
            nodes += node.args.values()
    return found
