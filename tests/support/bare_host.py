"""The product's runner on DuckDB in memory, with a clock that the test sets and a way to die."""

from contextlib import nullcontext
from datetime import datetime, timedelta

from bloomery.testing.memory import MemoryWarehouse
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.compiler import build_project_ir
from bloomery_core.lower.blueprint import Snapshot
from bloomery_core.lower.project import lower_project
from bloomery_core.runtime.runner import Runner, build_order
from bloomery_core.spec import load_project
from bloomery_core.steps.registry import EMPTY_REGISTRY


class Killed(Exception):
    pass


class _Unwrapped(MemoryWarehouse):
    """Tests tell a gate from broken SQL by the class of DuckDB's own error."""

    def cursor(self):
        return nullcontext(self.connection)


class BareHost(Runner):
    def __init__(self, start=datetime(2024, 2, 1)):
        super().__init__(_Unwrapped())
        self.now, self.text, self.allowed = start, None, None
        for schema in ("bronze", "silver", "gold"):
            self.fetch(f"create schema {schema}")

    @property
    def connection(self):
        return self.warehouse.connection

    @connection.setter
    def connection(self, connection):
        self.warehouse.connection = connection

    def load(self, text, steps=EMPTY_REGISTRY):
        if text != self.text:
            ir = build_project_ir(load_project({"specs.yaml": text}), steps=steps)
            self.text, self.blueprint = text, lower_project(ir, DefaultNaming())

    def fetch(self, text):
        return self.warehouse.fetch(text)

    def build(self, *, after=timedelta(hours=1), statements=None, snapshots=True, apart=False):
        """Build everything, or die after so many writes. `apart`, each model has its own run."""
        self.now += after
        self.allowed = statements
        self.forget()
        for relation in build_order(self.blueprint.relations):
            self.now += timedelta(seconds=apart)
            if snapshots or not isinstance(relation.storage, Snapshot):
                self.build_one(relation)

    def replay(self):
        self.now += timedelta(minutes=1)
        self.forget()
        for replay in self.blueprint.replays:
            for statement in replay.statements:
                self.run(statement)

    def store(self, relation):
        """Also holds that the query gives the declared columns, with exactly their types."""
        is_new = not self.exists(relation.name)
        super().store(relation)
        if relation.python:
            return
        is_merged = hasattr(relation.storage, "key") and not is_new
        rows = self.render(relation.query) if is_merged else self.relation(relation.name)
        declared = self.fetch(f"describe {self.no_rows(relation.columns)}")
        added = [getattr(relation.storage, "tombstone", None)]
        added += ["valid_from", "valid_to"] * isinstance(relation.storage, Snapshot)
        found = [row[:2] for row in self.fetch(f"describe {rows}") if row[0] not in added]
        assert found == [row[:2] for row in declared]

    def execute(self, statement):
        if self.allowed is not None:
            self.allowed -= 1
            if self.allowed < 0:
                raise Killed
        super().execute(statement)
