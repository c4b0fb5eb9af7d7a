"""Runs the storage macros from Python. `procedures.sql` says what each does."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, NoReturn, cast

import jinja2

from bloomery_core.engines import Engine
from bloomery_core.storage.macros import storage_macros
from bloomery_core.warehouse import committing

Names = Sequence[str]
Types = Mapping[str, str]


class LossyChange(Exception):
    """A new type would alter stored values. The message is a sentence without its full stop."""


@dataclass(frozen=True)
class Table:
    """As much of dbt's relation as the macros use."""

    database: str
    schema: str
    identifier: str
    sql: str

    def render(self) -> str:
        return self.sql

    __str__ = render


class Tables:
    def __init__(
        self,
        engine: Engine,
        execute: Callable[[str], object],
        fetch: Callable[[str], Sequence[Sequence[Any]]],
    ) -> None:
        self._macros = SimpleNamespace(refuse_change=partial(_raise, LossyChange))
        host = {
            "bloomery": self._macros,
            "statement": partial(_statement, execute),
            "run_query": fetch,
            "return": partial(_raise, _Returned),
        }
        for name, macro in vars(_template(engine).make_module(host)).items():
            setattr(self._macros, name, partial(_call, macro))

    def columns(self, table: Table) -> dict[str, str]:
        """Each column's type, as the engine reports it."""
        return {name: each["declared"] for name, each in self._macros.held_columns(table).items()}

    def column_types(self, table: Table) -> dict[str, str]:
        return cast(dict[str, str], self._macros.column_types(table))

    def source_rows(self, table: Table, rows: str) -> str:
        return str(self._macros.source_rows(table, rows))

    def uncollated_rows(self, table: Table, rows: str) -> str:
        return str(self._macros.uncollated_rows(table, rows))

    def uncollated_query(self, witness: Table, query: str, rows: str) -> str:
        return str(self._macros.uncollated_query(witness, query, rows))

    @contextmanager
    def in_utc(self) -> Iterator[bool]:
        """Gives whether the session had another time zone, which it then gets back."""
        zone = self._macros.enter_utc()
        leave = partial(self._macros.set_zone, zone) if zone else lambda: None
        with committing(leave, leave):
            yield bool(zone)

    def folded(self, name: str) -> str:
        return str(self._macros.folded(name))

    def align_columns(self, table: Table, types: Types) -> None:
        self._macros.align_columns(table, types)

    def values_as(
        self, types: Types, table: Table | None, *, converts: bool = True, must_fit: bool = False
    ) -> list[str]:
        return cast(list[str], self._macros.values_as(types, table, converts, must_fit))

    def require_not_null(self, table: Table, columns: Names) -> None:
        self._macros.require_not_null(table, columns)

    def set_partitions(self, table: Table, partitions: Names) -> None:
        self._macros.set_partitions(table, partitions)

    def create_index(self, table: Table, columns: Names) -> None:
        self._macros.create_index(table, columns)

    def upsert(
        self,
        table: Table,
        query: str,
        key: Names,
        columns: Names,
        tombstone: str | None = None,
        pruned_by: tuple[str, str] | None = None,
    ) -> None:
        """`pruned_by` is a column and its type."""
        within = pruned_by and self._macros.within(table, query, key, *pruned_by)
        self._macros.upsert(table, query, key, columns, tombstone, within)

    def looked_up(self, query: str) -> str:
        return str(self._macros.looked_up(query))

    def first_rows(self, query: str, columns: Names, tombstone: str | None) -> str:
        return str(self._macros.first_rows(query, columns, tombstone))

    def replace_sql(self, table: Table, query: str) -> str:
        return str(self._macros.replace_sql(table, query))

    def checkpoint_sql(self, table: Table, query: str) -> str:
        return str(self._macros.checkpoint_sql(table, query))

    def erasures(self, table: Table, declared: Names, is_erased: str) -> list[str]:
        return cast(list[str], self._macros.erasures(table, declared, is_erased))

    def stale_rows_notice(self, entity: str, counting: str) -> str | None:
        return cast(str | None, self._macros.stale_rows_notice(entity, counting))

    def probe_differences(self) -> str | None:
        return cast(str | None, self._macros.probe_differences())

    def grant_usage(self, schema: str, roles: Names) -> None:
        self._macros.grant_usage(schema, roles)

    def revoke(self, privilege: str, table: Table, role: str) -> None:
        self._macros.revoke(privilege, table, role)

    def revoke_from_unnamed(self, table: Table) -> None:
        self._macros.revoke_from_unnamed(table)

    def schema_readers(self, witness: Table, location: str) -> object:
        return self._macros.schema_readers(witness, location)

    def audience_refusal(
        self, readers: object, schema: str, audiences: Mapping[str, Names]
    ) -> str | None:
        return cast(str | None, self._macros.audience_refusal(readers, schema, audiences))

    def audience_notice(self) -> str | None:
        return cast(str | None, self._macros.audience_notice())


def witness_name() -> str:
    """For `schema_readers` and `uncollated_query`. No other build has it."""
    return f"bloomery_witness_{os.urandom(4).hex()}"


class _Returned(Exception):
    """Jinja's macros give only text. This is how dbt's `return` gives a value."""


def _statement(execute: Callable[[str], object], *name: str, caller: Callable[[], str]) -> str:
    execute(caller())
    return ""


def _raise(kind: type[Exception], value: object) -> NoReturn:
    raise kind(value)


def _call(macro: Callable[..., str], *arguments: object, **named: object) -> Any:
    try:
        return macro(*arguments, **named)
    except _Returned as returned:
        return returned.args[0]


@cache
def _template(engine: Engine) -> jinja2.Template:
    return jinja2.Environment(extensions=["jinja2.ext.do"]).from_string(storage_macros(engine))
