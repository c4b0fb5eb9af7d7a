"""The least host that a blueprint needs, on DuckDB in memory. Its clock is the test's to set."""

from datetime import datetime, timedelta
from graphlib import TopologicalSorter

import duckdb

from bloomery_core.base.naming import DefaultNaming
from bloomery_core.compiler import build_project_ir
from bloomery_core.engines import Embedding, get_dialect
from bloomery_core.lower.blueprint import (
    Own,
    Published,
    Rebuilt,
    Snapshot,
    Stored,
    View,
    receipt_name,
)
from bloomery_core.lower.project import lower_project
from bloomery_core.spec import load_project
from bloomery_core.steps.registry import EMPTY_REGISTRY
from bloomery_core.storage.tables import Table, Tables


class Killed(Exception):
    pass


class BareHost(Embedding):
    def __init__(self, start=datetime(2024, 2, 1)):
        super().__init__(get_dialect("duckdb"))
        self.now, self.text, self.allowed = start, None, None
        self.given_date, self.types = None, {}
        self.is_refresh = self.allows_loss = False
        self.connection = duckdb.connect(config={"threads": 1})
        for schema in ("bronze", "silver", "gold"):
            self.fetch(f"create schema {schema}")

    def load(self, text, steps=EMPTY_REGISTRY):
        if text != self.text:
            ir = build_project_ir(load_project({"specs.yaml": text}), steps=steps)
            self.text, self.blueprint = text, lower_project(ir, DefaultNaming())

    def fetch(self, text):
        return self.connection.execute(text).fetchall()

    def build(self, *, after=timedelta(hours=1), statements=None, snapshots=True, apart=False):
        """Build everything, or die after so many writes. `apart`, each model has its own run."""
        self.now += after
        self.allowed, self.types = statements, {}
        relations = {relation.name: relation for relation in self.blueprint.relations}
        needs = {n: [i for i in r.inputs if isinstance(i, Own)] for n, r in relations.items()}
        for name in TopologicalSorter(needs).static_order():
            self.now += timedelta(seconds=apart)
            if snapshots or not isinstance(relations[name].storage, Snapshot):
                self._build(relations[name])

    def replay(self):
        self.now += timedelta(minutes=1)
        self.types = {}
        for replay in self.blueprint.replays:
            for statement in replay.statements:
                self.run(statement)

    def run(self, tree):
        return self.fetch(self.dialect.render(tree, self))

    def column_types(self, table):
        if table not in self.types:
            named = Table("", "", "", self.relation(table))
            self.types[table] = Tables(self.dialect, self.fetch, self.fetch).column_types(named)
        return self.types[table]

    def run_time(self):
        return f"TIMESTAMP '{self.now}'"

    def run_date(self):
        return f"DATE '{self.given_date or self.now.date()}'"

    def is_rebuild(self):
        return str(self.is_refresh)

    def may_lose(self, entity):
        return str(self.allows_loss)

    def relation(self, source):
        if not isinstance(source, Stored | Published):
            return super().relation(source)
        table = source.name if isinstance(source, Published) else source.relation
        present = self._columns(table)
        values = ", ".join(
            f"cast({self.identifier(c.name) if c.name in present else 'null'}"
            f" as {self.dialect.physical_type(c.type)}) as {self.identifier(c.name)}"
            for c in source.columns
        )
        rows = f"from {self.relation(table)}" if present else "where false"
        return f"(select {values} {rows})"

    def _build(self, relation):
        if relation.gate:
            self.run(relation.gate)
        is_reshaped = self._columns(relation.name) != [each.name for each in relation.columns]
        if is_reshaped and getattr(relation.storage, "is_derived", False):
            self.fetch(f"drop table if exists {self.relation(relation.name)}")
        self.fetch(
            f"create or replace temp table fresh as {self.dialect.render(relation.query, self)}"
        )
        declared = ", ".join(
            f"null::{self.dialect.physical_type(c.type)}" for c in relation.columns
        )
        tombstone = getattr(relation.storage, "tombstone", None)
        assert [row[:2] for row in self.fetch("describe fresh") if row[0] != tombstone] == [
            (column.name, row[1])
            for column, row in zip(
                relation.columns, self.fetch(f"describe select {declared}"), strict=True
            )
        ]
        self._write(self._store(relation))
        for statement in relation.after:
            self._write([self.dialect.render(statement, self)])
        if relation.receipt:
            view = self.relation(receipt_name(relation.name))
            self._write(
                [f"create or replace view {view} as {self.dialect.render(relation.receipt, self)}"]
            )
        for check in relation.checks:
            assert not (self.run(check.offenders) and check.is_blocking), check.name

    def _store(self, relation):
        table, storage = self.relation(relation.name), relation.storage
        present = self._columns(relation.name)
        if isinstance(storage, Rebuilt | View):
            yield f"create or replace table {table} as from fresh"
            return
        same = " and ".join(f"fresh.{key} = t.{key}" for key in map(self.identifier, storage.key))
        bounds = f", {self.run_time()} as valid_from, null::timestamp as valid_to"
        is_snapshot = isinstance(storage, Snapshot)
        rows = f"select *{bounds * is_snapshot} from fresh"
        if tombstone := getattr(storage, "tombstone", None):
            rows = f"from (select * exclude {tombstone} from fresh where not {tombstone})"
        yield f"create table if not exists {table} as {rows} where false"
        for column in relation.columns:
            definition = f"{self.identifier(column.name)} {self.dialect.physical_type(column.type)}"
            if present and column.name not in present:
                yield f"alter table {table} add column {definition}"
        if is_snapshot:
            unchanged = f"{same} and fresh.{storage.watched} = t.{storage.watched}"
            delivered = "true" if storage.closes_deletes else f"exists (from fresh where {same})"
            yield (
                f"update {table} t set valid_to = {self.run_time()} where valid_to is null"
                f" and {delivered} and not exists (from fresh where {unchanged})"
            )
            rows += f" where not exists (from {table} t where {same} and t.valid_to is null)"
        else:
            yield f"delete from {table} t where exists (from fresh where {same})"
        yield f"insert into {table} by name {rows}"

    def _write(self, statements):
        if self.allowed is not None:
            self.allowed -= 1
            if self.allowed < 0:
                raise Killed
        for statement in statements:
            self.fetch(statement)

    def _columns(self, relation):
        listing = (
            "select column_name from duckdb_columns() where schema_name = ? and table_name = ?"
        )
        found = self.connection.execute(listing, [relation.schema, relation.name])
        return [name for (name,) in found.fetchall()]
