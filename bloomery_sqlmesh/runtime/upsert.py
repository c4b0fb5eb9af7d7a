"""The model kind of a table whose rows outlive builds and spec edits.

SQLMesh's own kinds offer a new, empty table for each edit or, forward-only, the old table with the
edit put off until the next interval. Here an edit gets a new table that starts as a copy of prod's.
So it applies at once, a dev environment previews real rows, and a failed plan changes nothing.
"""

import os
from typing import Any, cast

from sqlglot import exp
from sqlmesh import CustomKind, CustomMaterialization, Model
from sqlmesh.core.console import get_console
from sqlmesh.core.constants import PROD
from sqlmesh.core.engine_adapter.base import MERGE_SOURCE_ALIAS, EngineAdapter
from sqlmesh.core.macros import RuntimeStage
from sqlmesh.core.snapshot import Snapshot
from sqlmesh.utils.errors import MigrationNotSupportedError

from bloomery_sqlmesh.runtime.columns import add_columns, converted, retype_columns, retyped
from bloomery_sqlmesh.runtime.replace import replace_rows, setting
from bloomery_sqlmesh.runtime.succession import Succession

_REBUILD = "BLOOMERY_REBUILD"


class Upsert(CustomMaterialization[CustomKind]):
    NAME = "bloomery_upsert"

    def insert(
        self,
        table_name: str,
        query_or_df: Any,
        model: Model,
        is_first_insert: bool,
        render_kwargs: dict[str, Any],
        **kwargs: Any,
    ) -> None:
        snapshot: Snapshot = kwargs["snapshot"]
        succession = Succession(self.adapter, snapshot)
        live = succession.live_table()
        # Intervals are also missing after `--skip-backfill`, and when the state is lost.
        is_restated = is_first_insert and snapshot.last_altered_ts is not None
        if is_restated:
            rebuilding = {"bloomery_is_rebuild": True}
            query_or_df = model.render_query_or_raise(**render_kwargs, variables=rebuilding)
        if is_restated and not setting(model, "permanent"):
            self._rebuild(table_name, query_or_df, snapshot)
        elif live not in (None, table_name):
            self._take_over(table_name, query_or_df, snapshot, succession)
            return
        elif is_first_insert and setting(model, "derived"):
            self._rebuild(table_name, query_or_df, snapshot)
        else:
            self._merge(table_name, query_or_df, model)
        succession.outdate_copy()

    def run_post_statements(self, snapshot: Snapshot, render_kwargs: Any) -> None:
        if "snapshot" not in render_kwargs or not render_kwargs["inside_transaction"]:
            super().run_post_statements(snapshot, render_kwargs)  # no rows were written
            return
        # In a dev environment the model's own name can stand for prod's table.
        table = snapshot.table_name(render_kwargs["deployability_index"].is_deployable(snapshot))
        super().run_post_statements(
            snapshot, render_kwargs | {"table_mapping": {snapshot.name: table}}
        )
        self._report_stale_rows(table, snapshot.model)

    def promote(
        self, table_name: str, view_name: str, model: Model, environment: str, **kwargs: Any
    ) -> None:
        if environment == PROD:
            succession = Succession(self.adapter, kwargs["snapshot"])
            live = succession.live_table()
            if live not in (None, table_name) and succession.current_copy() != table_name:
                self._catch_up(table_name, succession, kwargs)
            if live != table_name:
                succession.make_live(table_name)
        super().promote(table_name, view_name, model, environment, **kwargs)

    def migrate(
        self, target_table_name: str, source_table_name: str, snapshot: Snapshot, **kwargs: Any
    ) -> None:
        """Under `--forward-only` the table stays, and changes in place."""
        wanted = self.adapter.columns(source_table_name)
        add_columns(self.adapter, target_table_name, wanted)
        retype_columns(self.adapter, target_table_name, wanted)

    def _catch_up(self, table: str, succession: Succession, promotion: dict[str, Any]) -> None:
        """Prod has moved on since this table was built, for a dev plan or before a rollback."""
        snapshot: Snapshot = promotion["snapshot"]
        passed = ("start", "end", "execution_time", "snapshots", "deployability_index", "snapshot")
        building = {name: promotion[name] for name in passed} | {
            "engine_adapter": self.adapter,
            "runtime_stage": RuntimeStage.EVALUATING,
        }
        self.run_pre_statements(snapshot, building)
        self._take_over(
            table, snapshot.model.render_query_or_raise(**building), snapshot, succession
        )
        self.run_post_statements(snapshot, building | {"inside_transaction": True})

    def _take_over(
        self, table: str, query: exp.Query, snapshot: Snapshot, succession: Succession
    ) -> None:
        live = succession.live_table()
        assert live
        # Noted first, so that a build of prod that ends meanwhile outdates the note.
        succession.note_copy(table)
        try:
            if setting(snapshot.model, "derived") or _is_told_to_rebuild(snapshot.model):
                self._rebuild(table, query, snapshot)
                return
            if self.adapter.table_exists(live):  # the janitor drops those of a removed entity
                self._copy(live, table, snapshot.model)
            self._merge(table, query, snapshot.model)
        except BaseException:
            succession.outdate_copy()
            raise

    def _copy(self, source: str, table: str, model: Model) -> None:
        """A column that has left the specs comes along, in case it returns."""
        stored = self.adapter.columns(source)
        add_columns(self.adapter, table, stored)
        try:
            changed = retyped(self.adapter, source, stored, self.adapter.columns(table))
        except MigrationNotSupportedError as refusal:
            if setting(model, "permanent"):
                raise
            raise MigrationNotSupportedError(
                f"{refusal} Or rebuild it from what its source holds now: "
                f"`{_REBUILD}={model.name} sqlmesh plan`."
            ) from None
        replace_rows(self.adapter, table, converted(source, {**stored, **changed}), model)

    def _rebuild(self, table: str, query: exp.Query, snapshot: Snapshot) -> None:
        """The query sees an empty table, and the old rows stay until it has succeeded."""
        columns = snapshot.model.columns_to_types_or_raise.items()
        nulls = (exp.cast(exp.Null(), of_type).as_(name, quoted=True) for name, of_type in columns)
        nothing = exp.select(*nulls).where(exp.false())
        own = {exp.to_table(snapshot.table_name(deployable)).name for deployable in (True, False)}

        def emptied(node: exp.Expr) -> exp.Expr:
            is_own = isinstance(node, exp.Table) and node.name in own
            return nothing.subquery(node.args.get("alias") or "stored") if is_own else node

        replace_rows(self.adapter, table, cast(exp.Query, query.transform(emptied)), snapshot.model)

    def _merge(self, table: str, query: exp.Query, model: Model) -> None:
        key = [exp.column(name, quoted=True) for name in setting(model, "key").split(",")]
        columns = model.columns_to_types_or_raise
        changes = [exp.column(name).eq(exp.column(name, MERGE_SOURCE_ALIAS)) for name in columns]
        update = exp.Whens(
            expressions=[exp.When(matched=True, then=exp.Update(expressions=changes))]
        )
        # One MERGE. DuckDB's adapter would delete and then insert, outside any transaction.
        EngineAdapter.merge(self.adapter, table, query, columns, key, when_matched=update)

    def _report_stale_rows(self, table: str, model: Model) -> None:
        if not (counting := setting(model, "stale_rows")):
            return
        query = exp.maybe_parse(counting, into=exp.Select, dialect=model.dialect)
        [(count,)] = self.adapter.fetchall(query.from_(exp.to_table(table)), quote_identifiers=True)
        if count:
            get_console().log_warning(
                f"{model.name} holds {count:,} row(s) that an earlier version of its specs read. "
                "To rebuild it from what its source holds now, run "
                f"`sqlmesh plan --restate-model {model.name}`."
            )


def _is_told_to_rebuild(model: Model) -> bool:
    """A restatement ignores local edits, so it cannot apply one that the stored rows do not fit."""
    return model.name in os.environ.get(_REBUILD, "").split(",") and not setting(model, "permanent")
