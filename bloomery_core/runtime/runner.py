"""The least host that a blueprint needs. It builds tables to try specs on, never those of readers.

It grants nothing, and it stores a view's rows.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import UTC, date, datetime
from functools import cached_property
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from bloomery_core.engines import Embedding, Engine
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import (
    Column,
    External,
    HostModel,
    Input,
    Own,
    Published,
    Relation,
    Snapshot,
    Stored,
    Upserted,
    receipt_name,
)
from bloomery_core.storage.empty import without_rows
from bloomery_core.storage.stages import run_stages
from bloomery_core.warehouse import Warehouse, WarehouseError

if TYPE_CHECKING:
    from bloomery_core.storage.tables import Table, Tables

_STOPPED = re.compile(
    r"(?:entity |mart |the output of step |the project).*? is not published: (.*)"
)
_FINDING = re.compile(r"(?:^|\); )(\w+)(?: \([^;]*?\))? fails on \d+ row\(s\)")


class Blocked(WarehouseError):
    """Blocking checks stopped a build."""

    def __init__(self, message: str, checks: Iterable[str] = (), reasons: str = "") -> None:
        super().__init__(message)
        self.checks = tuple(checks)
        self.reasons = reasons or message
        """Without the name of what is blocked. They hold no private value."""


def build_order(
    relations: Iterable[Relation], wanted: Iterable[Own] | None = None, given: Container[Own] = ()
) -> list[Relation]:
    """The `wanted` relations, each after what it reads. Those `given` have their rows already."""
    named = {each.name: each for each in relations if each.name not in given}
    needs: dict[Own, list[Own]] = {}
    pending = [*(named if wanted is None else wanted)]
    for name in pending:
        if name in named and name not in needs:
            needs[name] = [i for i in named[name].inputs if isinstance(i, Own) and i in named]
            pending += needs[name]
    return [named[name] for name in TopologicalSorter(needs).static_order()]


class Runner(Embedding):
    """Relations go where the blueprint's naming puts them, and their schemas must exist."""

    def __init__(self, warehouse: Warehouse, located: Mapping[Input, str] | None = None) -> None:
        """`located` gives the SQL name of each input that is not where the blueprint says."""
        super().__init__(warehouse.dialect)
        self.warehouse, self.engine = warehouse, warehouse.dialect
        self.located = dict(located or {})
        self.now = datetime.now(UTC).replace(tzinfo=None)
        """When the build starts. Move it on between builds."""
        self.given_date: date | str | None = None
        self.is_refresh = self.allows_loss = False
        self._shapes: dict[Own, object] = {}
        self.forget()

    def forget(self) -> None:
        """Call this after anything else has changed a table."""
        self._types: dict[Input, Mapping[str, str]] = {}
        self._listed: dict[str, set[str]] = {}

    def build(
        self, relations: Iterable[Relation], on_start: Callable[[Relation], object] | None = None
    ) -> None:
        """Build these, in an order that suits them. The first to be `Blocked` ends it."""
        self.forget()
        for relation in build_order(relations):
            if on_start:
                on_start(relation)
            self.build_one(relation)

    def build_one(self, relation: Relation) -> None:
        if relation.gate:
            self.run(relation.gate)
        with naming_the_checks(self.engine):
            self.store(relation)
        for statement in relation.after:
            self.execute(self.render(statement))
        if relation.receipt:
            self.replace(receipt_name(relation.name), self.render(relation.receipt))
        for check in relation.checks:
            if check.is_blocking and self.run(check.offenders):
                raise Blocked(
                    f"{relation.name} fails {check.name}", [check.name], f"{check.name} fails"
                )

    def store(self, relation: Relation) -> None:
        name, storage = relation.name, relation.storage
        if relation.python:
            from bloomery_core.runtime.runner_steps import store_step  # it loads Arrow

            store_step(self, relation)
        elif isinstance(storage, Upserted):
            self._upsert(relation, self.engine.upserted(relation))
        elif isinstance(storage, Snapshot):
            self._snapshot(relation, storage)
        else:
            with self.tables.in_utc() if relation.needs_utc else nullcontext():
                self.replace(name, self.render(relation.query))

    def replace(self, name: Own, query: str) -> None:
        """The query must not read the table."""
        for statement in self.engine.client.replace_table(self.relation(name), query, None):
            self.execute(statement)
        self._types.pop(name, None)
        self._names_in(name.schema).add(name.name.lower())

    def drop(self, name: Own) -> None:
        self.execute(self.engine.storage.drop_table.format(table=self.relation(name)))
        self._types.pop(name, None)
        self._names_in(name.schema).discard(name.name.lower())

    def exists(self, name: Own) -> bool:
        return name in self.located or name.name.lower() in self._names_in(name.schema)

    def execute(self, statement: str) -> None:
        with self.warehouse.cursor() as cursor:
            cursor.execute(statement)

    def run(self, query: exp.Expr) -> list[tuple[Any, ...]]:
        with naming_the_checks(self.engine):
            return self.warehouse.fetch(self.render(query))

    def render(self, tree: exp.Expr) -> str:
        return self.engine.render(tree, self)

    def relation(self, source: Input) -> str:
        if isinstance(source, External | HostModel) and self.engine.folds_to_upper_case:
            return self.tables.source_rows(self.table(source), self._named(source))
        if not isinstance(source, Stored | Published):
            return self._named(source)
        name = source.name if isinstance(source, Published) else source.relation
        if not self.exists(name):
            return f"({self.no_rows(source.columns)})"
        values = self.tables.values_as(self._physical(source.columns), self.table(name))
        return f"(SELECT {', '.join(values)} FROM {self.relation(name)} AS _held)"

    def uncollated(self, source: External | HostModel) -> str:
        return self.tables.uncollated_rows(self.table(source), self._named(source))

    def _named(self, source: Input) -> str:
        return self.located.get(source) or super().relation(source)

    def no_rows(self, columns: Iterable[Column]) -> str:
        types = self._physical(columns).items()
        nulls = (f"CAST(NULL AS {of}) AS {self.identifier(name)}" for name, of in types)
        return self.render(without_rows(exp.Var(this=each) for each in nulls))

    def column_types(self, table: Input) -> Mapping[str, str]:
        if table not in self._types:
            self._types[table] = self.tables.column_types(self.table(table))
        return self._types[table]

    def run_time(self) -> str:
        return f"CAST('{self.now:%Y-%m-%d %H:%M:%S.%f}' AS {self.engine.type_names['timestamp']})"

    def run_date(self) -> str:
        return f"DATE '{self.given_date or self.now.date()}'"

    def run_id(self) -> str:
        return self.string(self.now.isoformat())

    def is_rebuild(self) -> str:
        return str(self.is_refresh).upper()

    def may_lose(self, entity: str) -> str:
        return str(self.allows_loss).upper()

    @cached_property
    def tables(self) -> "Tables":
        from bloomery_core.storage.tables import Tables

        return Tables(self.engine, self.execute, self.warehouse.fetch)

    def table(self, source: Input) -> "Table":
        """As the storage macros take it."""
        from bloomery_core.storage.tables import Table

        named = self._named(source)
        if isinstance(source, Own | External) and source not in self.located:
            catalog, schema, name = getattr(source, "catalog", None), source.schema, source.name
        else:
            parsed = exp.to_table(named, dialect=self.engine.name)
            catalog, schema, name = parsed.catalog, parsed.db, parsed.name
        return Table(catalog or self._catalog, schema, name, named)

    def _align_columns(self, relation: Relation) -> None:
        from bloomery_core.storage.tables import LossyChange

        try:
            self.tables.align_columns(self.table(relation.name), self._physical(relation.columns))
        except LossyChange as refusal:
            said = str(refusal).replace(f" in {self.relation(relation.name)}", "")
            raise Blocked(said[:1].lower() + said[1:]) from refusal
        self._types.pop(relation.name, None)

    def _retype_columns(self, relation: Relation) -> None:
        """A rebuild is how a column gets a type that its stored values do not fit."""
        name, types = relation.name, self._physical(relation.columns)
        values = self.tables.values_as(types, self.table(name), converts=False)
        draft = Own(name.schema, f"{name.name}__draft")
        self.replace(draft, f"SELECT {', '.join(values)} FROM {self.relation(name)} AS _held")
        self.replace(name, f"SELECT * FROM {self.relation(draft)}")
        self.drop(draft)

    def _upsert(self, relation: Relation, storage: Upserted) -> None:
        name, columns = relation.name, [each.name for each in relation.columns]
        shape = (storage.key, relation.columns)
        if storage.is_derived and self.exists(name) and self._shapes.get(name) != shape:
            self.drop(name)
        self._shapes[name] = shape
        if self.exists(name):
            if self.is_refresh and not storage.is_permanent:
                self._retype_columns(relation)
            self._align_columns(relation)
        with self._checkpoints(relation, storage) as query:
            if self.exists(name):
                types, by = self._physical(relation.columns), storage.pruned_by
                pruned_by = (by, types[by]) if by else None
                self.tables.upsert(
                    self.table(name), query, storage.key, columns, storage.tombstone, pruned_by
                )
            elif storage.tombstone:
                self.replace(name, self.tables.first_rows(query, columns, storage.tombstone))
            else:
                self.replace(name, query)

    @contextmanager
    def _checkpoints(self, relation: Relation, storage: Upserted) -> Iterator[str]:
        """The relation's query, with its checkpoints as tables and its bounds as constants."""
        name, order = relation.name, [cte.alias for cte in relation.query.ctes]

        def look_up(rows: exp.Query) -> str:
            return self.tables.looked_up(self.render(rows))

        def store(cte: exp.CTE, rows: exp.Query) -> exp.Table:
            kept = Own(name.schema, f"{name.name}__{order.index(cte.alias) + 1}")
            tables.callback(self.drop, kept)
            self.replace(kept, self.render(rows))
            return sql.table(kept)

        with ExitStack() as tables:
            rest = run_stages(relation.query, storage.bounds, storage.checkpoints, look_up, store)
            yield self.render(rest)

    def _snapshot(self, relation: Relation, storage: Snapshot) -> None:
        name, quoted, query = relation.name, self.identifier, self.render(relation.query)
        now = self.run_time()
        bounds = f"{now} AS valid_from, NULLIF({now}, {now}) AS valid_to"
        if not self.exists(name):
            self.replace(name, f"SELECT fresh.*, {bounds} FROM ({query}) AS fresh")
            return
        self._align_columns(relation)
        columns = [each.name for each in relation.columns]
        listed, watched = ", ".join(map(quoted, columns)), quoted(storage.watched)
        same = " AND ".join(f"fresh.{key} = held.{key}" for key in map(quoted, storage.key))
        unchanged = f"{same} AND fresh.{watched} = held.{watched}"
        may_close = (
            "TRUE" if storage.closes_deletes else f"EXISTS (SELECT 1 FROM fresh WHERE {same})"
        )
        changes = f"""
            WITH fresh AS ({query}),
            held AS (SELECT * FROM {self.relation(name)} WHERE valid_to IS NULL)
            SELECT {listed}, valid_from, {now} AS valid_to FROM held
            WHERE {may_close} AND NOT EXISTS (SELECT 1 FROM fresh WHERE {unchanged})
            UNION ALL
            SELECT {listed}, {bounds} FROM fresh
            WHERE NOT EXISTS (SELECT 1 FROM held WHERE {unchanged})
        """
        key, columns = (*storage.key, "valid_from"), [*columns, "valid_from", "valid_to"]
        self.tables.upsert(self.table(name), changes, key, columns)

    def _physical(self, columns: Iterable[Column]) -> dict[str, str]:
        return {each.name: self.engine.physical_type(each.type) for each in columns}

    def _names_in(self, schema: str) -> set[str]:
        if schema not in self._listed:
            self._listed[schema] = self.engine.client.table_names(self.warehouse.fetch, schema)
        return self._listed[schema]

    @cached_property
    def _catalog(self) -> str:
        return str(self.warehouse.fetch(f"SELECT {self.engine.client.current_catalog}")[0][0])


@contextmanager
def naming_the_checks(engine: Engine) -> Iterator[None]:
    """A gate raises in the engine, and all that arrives here is its text."""
    try:
        yield
    except WarehouseError as error:
        # The driver may also quote the statement, which has the same words in pieces.
        for stopped in _STOPPED.finditer(re.sub(engine.client.after_message, "\n", error.message)):
            if checks := _FINDING.findall(stopped[1]):
                raise Blocked(stopped[0], checks, stopped[1]) from error
        raise
