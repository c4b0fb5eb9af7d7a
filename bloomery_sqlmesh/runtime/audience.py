"""Holds a model's readers to its spec's grants, where SQLMesh sets only those of its view."""

from functools import cache, lru_cache
from threading import Lock

from sqlglot import exp
from sqlmesh.core.console import get_console
from sqlmesh.core.engine_adapter.base import EngineAdapter
from sqlmesh.core.macros import MacroEvaluator

from bloomery_sqlmesh.runtime.tables import engine_of, located, normalized, storage_of, tables_of

_ASKING = Lock()
_unseen = set[str]()
"""Prod's schemas that could not be asked before their tables were written."""


class Audience:
    """Each `hold_` method gives the reason to stop the build, if there is one."""

    def __init__(self, evaluator: MacroEvaluator, roles: list[str]) -> None:
        snapshot = evaluator.get_snapshot(evaluator.this_model_fqn)
        assert snapshot
        self._adapter, self._locals, self._roles = evaluator.engine_adapter, evaluator.locals, roles
        self._in_prod = exp.to_table(snapshot.name)
        self._table, self._preview = (exp.to_table(snapshot.table_name(d)) for d in (True, False))

    def hold_table(self) -> str:
        """Prod's view shows the rows as soon as they are written, so its schema counts too."""
        refusals = [self._refusal(self._table)]
        try:
            refusals.append(self._refusal(self._in_prod))
        except Exception:  # it may not exist yet, or be closed to a developer: `hold_view` follows
            _unseen.add(self._in_prod.db)
        _give_notice(self._adapter)
        return _joined(*refusals)

    def hold_view(self) -> str:
        """SQLMesh has just made it. One that prod's readers had before stays theirs."""
        view, storage = self._locals["this_model"], storage_of(self._adapter)
        try:
            refusal = _joined(self._refusal(self._table), self._refusal(view))
        except Exception as error:  # each engine has a family of its own
            refusal = f"The build cannot see who may read the schema {view.db}: {error}"
        if refusal:
            get_console().log_error(refusal)  # of a promotion, SQLMesh names only the model
            if view.db != self._in_prod.db or view.db in _unseen:
                self._adapter.drop_view(view)
            return refusal
        tables_of(self._adapter).revoke_from_unnamed(located(self._adapter, view))
        for table in (self._table, self._preview) if storage.can_grant else ():
            if self._adapter.table_exists(table):
                self._revoke_from_others(table, storage.select_privilege)
        return ""

    def _revoke_from_others(self, table: exp.Table, privilege: str) -> None:
        """The table may have got default privileges, or be older than the spec's grants."""
        adapter, audience = self._adapter, {role.lower() for role in self._roles}
        tables_of(adapter).revoke_from_unnamed(located(adapter, table))
        for held, roles in adapter._get_current_grants_config(table).items():
            for role in roles if held.lower() == privilege.lower() else ():
                if role.lower() not in audience:
                    tables_of(adapter).revoke(privilege, located(adapter, table), role)

    def _refusal(self, table: exp.Table) -> str | None:
        with _ASKING:
            build = self._locals.get("execution_epoch")
            readers = _schema_readers(self._adapter, table.catalog, table.db, build)
        audiences = {self._in_prod.name.lower(): self._roles}
        return tables_of(self._adapter).audience_refusal(readers, table.db, audiences)


@lru_cache
def _schema_readers(adapter: EngineAdapter, catalog: str, schema: str, build: object) -> object:
    """A schema is asked once in a build."""
    from bloomery_core.storage.tables import witness_name

    name = normalized(adapter, exp.to_identifier(witness_name()))
    witness = located(adapter, exp.table_(name, schema, catalog or None, quoted=True))
    client = engine_of(adapter).client
    location = client.location_of(client.own_cursor(adapter.connection, catalog, None), schema)
    return tables_of(adapter).schema_readers(witness, location)


@cache
def _give_notice(adapter: EngineAdapter) -> None:
    if notice := tables_of(adapter).audience_notice():
        get_console().log_warning(notice)


def _joined(*refusals: str | None) -> str:
    return "\n\n".join(filter(None, refusals))
