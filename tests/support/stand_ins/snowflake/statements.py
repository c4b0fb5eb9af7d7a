"""Runs the statements of one connection."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import duckdb
from sqlglot import exp
from sqlglot.errors import SqlglotError

from tests.support.stand_ins.snowflake.catalog import Catalog, Name
from tests.support.stand_ins.snowflake.grammar import AsWritten, Refused, parsed
from tests.support.stand_ins.snowflake.translation import for_duckdb, marked, resolved, unmarked

_NAME = r'(?:"[^"]+"|[\w$]+)(?:\.(?:"[^"]+"|[\w$]+))*'
_LEADING = re.compile(r"(?:\s|/\*.*?\*/|--[^\n]*)*", re.DOTALL)
_TRAILING = re.compile(r'/\* \{"app": "dbt".*\*/\s*$')
_NO_BOOL = re.compile("Conversion Error: Could not convert string '(.*)' to BOOL.*", re.DOTALL)
_NOT_COMPILED = (duckdb.BinderException, duckdb.ParserException, Refused, SqlglotError)


class Failed(Exception):
    pass


class Result(NamedTuple):
    columns: list[tuple[str, str]]
    """With DuckDB's types."""
    rows: list[tuple]
    upload: tuple[str, Path] | None = None
    """A file that the client is to copy into a folder."""


def _texts(names: str, rows: list[tuple]) -> Result:
    return Result([(name, "VARCHAR") for name in names.split()], rows)


_DONE = _texts("status", [("Statement executed successfully.",)])


class Connection:
    def __init__(self, catalog: Catalog, database: str) -> None:
        self.catalog, self.database = catalog, database.upper()
        with catalog.lock:
            self._duckdb = catalog.connection.cursor()
            self._duckdb.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {marked(self.database)}")
            self._duckdb.execute(f"CREATE SCHEMA IF NOT EXISTS {marked(self.database)}.PUBLIC")
            self._duckdb.execute(f"SET search_path = '{self.database}.PUBLIC,memory.main'")
            self._duckdb.execute("SET TimeZone = 'America/Los_Angeles'")

    def execute(self, text: str) -> Result:
        with self.catalog.lock:
            text = _TRAILING.sub("", text[_LEADING.match(text).end() :].rstrip("; \n\t"))
            self.catalog.statements.append(text := text.rstrip("; \n\t"))
            try:
                for pattern, method in _COMMANDS.items():
                    if found := re.fullmatch(pattern, text, re.IGNORECASE | re.DOTALL):
                        return method(self, *found.groups()) or _DONE
                return self._run(parsed(text))
            except (duckdb.Error, *_NOT_COMPILED) as error:
                if isinstance(error, _NOT_COMPILED):
                    self.catalog.refusals.append(f"{unmarked(str(error))[:600]}\nin {text[:200]}")
                self._end("ROLLBACK")
                said = unmarked(str(error)).partition("\n\nLINE")[0]
                raise Failed(_NO_BOOL.sub(r"Boolean value '\1' is not recognized", said)) from error

    def name(self, table: str | exp.Expr, size: int = 3) -> Name:
        """`size` is 2 for a schema."""
        if isinstance(table, str):
            table = parsed(f"SELECT 1 FROM {table}").find(exp.Table)
        parts = [*map(resolved, table.find(exp.Table).parts)]
        return Name(*[self.database, "PUBLIC"][: size - len(parts)], *parts)

    def _run(self, tree: exp.Expr) -> Result:
        if isinstance(tree, exp.Query | exp.DML):
            self._duckdb.execute(self._translated(tree))
            columns = [(unmarked(name), str(of)) for name, of, *_ in self._duckdb.description]
            return Result(columns, self._duckdb.fetchall())
        self._end("COMMIT")  # as any DDL does
        if isinstance(tree, exp.Create) and tree.kind != "SCHEMA":
            self._create(tree)
        elif isinstance(tree, exp.Create | exp.Drop | exp.Alter):
            self._duckdb.execute(for_duckdb(tree))
        else:
            raise Refused(f"an unknown statement: {tree.sql(AsWritten)[:100]}")
        return _DONE

    def _translated(self, tree: exp.Expr) -> str:
        for table in [*tree.find_all(exp.Table)]:
            if table.db.upper() == "INFORMATION_SCHEMA":
                name = self.name(table)
                names, rows = self.catalog.information(name.database, name.table)
                listed = exp.values([*rows, ("", "") + (None,) * (names.count(" ") - 1)])
                table.replace(listed).set("alias", exp.TableAlias(this=table.this, columns=[
                    exp.to_identifier(each) for each in names.split()
                ]))  # fmt: skip
        return for_duckdb(tree)

    def _create(self, tree: exp.Create) -> None:
        """A table is replaced only once its query has succeeded."""
        name, notes = self.name(tree.this), {}
        kind = self.catalog.tables(name.database).get(name)
        if kind and tree.args.get("exists"):
            return
        if kind and (kind != tree.kind or not tree.args.get("replace")):
            raise duckdb.CatalogException(f"Object '{name.sql}' already exists.")
        if tree.find(exp.CopyGrantsProperty):
            notes["grants"] = self.catalog.notes[name].get("grants", set())
        if not ((kind and "grants" in notes) or tree.find(exp.TemporaryProperty)):
            notes["grants"] = self.catalog.future_grants(name, tree.kind)
        if key := tree.find(exp.Cluster):
            notes["cluster_by"] = f"LINEAR{key.expressions[0].sql(AsWritten)}"
        notes["is_transient"] = bool(tree.find(exp.TransientProperty))
        columns = [each for each in tree.this.expressions if isinstance(each, exp.ColumnDef)]
        notes["types"] = {
            resolved(each.this): each.kind.this.name
            for each in columns
            if each.kind and each.kind.is_type("variant", "object")
        }
        query = tree.expression and self._translated(tree.expression.unnest())
        if tree.kind == "VIEW":
            self._duckdb.execute(f"CREATE OR REPLACE VIEW {name.sql} AS {query}")
        elif columns:
            draft = name._replace(table="draft of a table").sql
            self._duckdb.execute(
                f"BEGIN; CREATE TABLE {draft} ({', '.join(map(_column, columns))})"
            )
            self._duckdb.execute(f"INSERT INTO {draft} {query}" if query else "SELECT 1")
            self._duckdb.execute(f"DROP TABLE IF EXISTS {name.sql}")
            self._duckdb.execute(f"ALTER TABLE {draft} RENAME TO {marked(name.table)}; COMMIT")
        else:
            self._duckdb.execute(f"CREATE OR REPLACE TABLE {name.sql} AS {query}")
        self.catalog.notes[name] = notes

    def _begin(self) -> None:
        self._end("COMMIT")
        self._duckdb.execute("BEGIN")

    def _end(self, how: str) -> None:
        with suppress(duckdb.TransactionException):  # there is none
            self._duckdb.execute(how)

    def _show_zone(self) -> Result:
        [(zone,)] = self._duckdb.execute("SELECT CURRENT_SETTING('TimeZone')").fetchall()
        return _texts("key value", [("TIMEZONE", zone)])

    def _set_zone(self, zone: str) -> None:
        self._duckdb.execute(f"SET TimeZone = '{zone}'")

    def _existing(self, table: str) -> Name:
        if (name := self.name(table)) not in self.catalog.tables(name.database):
            raise duckdb.CatalogException(f"Table '{table}' does not exist or not authorized.")
        return name

    def _describe(self, table: str) -> Result:
        columns = self.catalog.columns(self._existing(table))
        rows = [(name, of, "COLUMN", "NY"[is_nullable], None) for name, of, is_nullable in columns]
        return _texts("name type kind null? default", rows)

    def _show_schemas(self, database: str) -> Result:
        return _texts(
            "name", [(name,) for name in self.catalog.schemas(database.strip('"').upper())]
        )

    def _show_objects(self, schema: str) -> Result:
        place = self.name(schema, 2)
        tables = self.catalog.tables(place.database).items()
        if place.schema not in self.catalog.schemas(place.database):
            raise duckdb.CatalogException("002043 (02000): Object does not exist")
        found = ((name, kind) for name, kind in tables if name.schema == place.schema)
        rows = [("", name.table, *name[:2], kind, "N", "N") for name, kind in found]
        return _texts("created_on name database_name schema_name kind is_dynamic is_iceberg", rows)

    def _show_grants(self, table: str) -> Result:
        grants = self.catalog.notes[self._existing(table)].get("grants", ())
        rows = [
            ("", privilege, "TABLE", table, "DATABASE_ROLE" if "." in role else "ROLE", role)
            for privilege, role in (("OWNERSHIP", "BUILDER"), *grants)
        ]
        return _texts("created_on privilege granted_on name granted_to grantee_name", rows)

    def _grant_future(self, verb: str, kind: str, level: str, within: str, role: str) -> None:
        place = self.name(within, 2) if level.upper() == "SCHEMA" else Name(within.upper(), "")
        grants = self.catalog.notes[place].setdefault(f"future {kind.upper()}", set())
        change = grants.add if verb.upper() == "GRANT" else grants.discard
        change(("SELECT", role.upper()))

    def _grant(self, verb: str, privilege: str, kind: str | None, on: str, role: str) -> None:
        self._end("COMMIT")
        name = self.name(on, 2) if (kind or "").upper() == "SCHEMA" else self._existing(on)
        grants = self.catalog.notes[name].setdefault("grants", set())
        change = grants.add if verb.upper() == "GRANT" else grants.discard
        change((privilege.upper(), role.upper() if "." in role else self.name(role).table))

    def _cluster(self, table: str, key: str | None) -> None:
        name = self._existing(table)
        if key:
            self._run(parsed(f"SELECT {key} FROM {table} LIMIT 0"))
        self.catalog.notes[name]["cluster_by"] = key and f"LINEAR({key})"

    def _comment(self, table: str, columns: str = "") -> None:
        held = [name for name, *_ in self.catalog.columns(self._existing(table))]
        if unknown := set(re.findall(r'"([^"]+)" COMMENT ', columns)) - set(held):
            raise Refused(f"invalid identifier {unknown}")

    def _rename(self, old: str, new: str) -> None:
        self._end("COMMIT")
        before, after = self._existing(old), self.name(new)
        assert before.schema == after.schema, "a table would move to the session's schema"
        kind = self.catalog.tables(before.database)[before]
        self._duckdb.execute(f"ALTER {kind} {before.sql} RENAME TO {marked(after.table)}")
        self.catalog.notes[after] = self.catalog.notes.pop(before, {})

    def _put(self, file: str, schema: str, table: str) -> Result:
        notes = self.catalog.notes[self._existing(f"{schema}.{table}")]
        stage = notes.setdefault("stage", tempfile.TemporaryDirectory(prefix="stage"))
        return _DONE._replace(upload=(file, Path(stage.name)))

    def _copy(self, table: str) -> None:
        name = self._existing(table)
        with self.catalog.notes[name].pop("stage") as stage:
            self._duckdb.execute(f"INSERT INTO {name.sql} BY NAME FROM read_parquet('{stage}/*')")


def _column(column: exp.ColumnDef) -> str:
    required = " NOT NULL" * bool(column.find(exp.NotNullColumnConstraint))
    return f"{for_duckdb(column.this)} {for_duckdb(column.kind)}{required}"


_ALTER = rf"ALTER\s+(?:TABLE|VIEW)\s+({_NAME})\s+"
_ON = rf"ON (?:(SCHEMA|TABLE|VIEW) )?({_NAME})"
_ROLE = rf"(?:TO|FROM) (?:DATABASE ROLE |ROLE )?({_NAME})"
_COMMANDS = {
    "BEGIN": Connection._begin,
    "(COMMIT|ROLLBACK)": Connection._end,
    rf"USE\s+(?:DATABASE\s+)?{_NAME}": lambda _: None,
    "SHOW PARAMETERS LIKE 'TIMEZONE' IN SESSION": Connection._show_zone,
    "ALTER SESSION SET TIMEZONE = '([^']+)'": Connection._set_zone,
    rf"DESCRIBE\s+(?:TABLE\s+|VIEW\s+)?({_NAME})": Connection._describe,
    rf"SHOW TERSE SCHEMAS IN DATABASE ({_NAME})\s+LIMIT \d+": Connection._show_schemas,
    rf"SHOW\s+OBJECTS\s+IN\s+(?:SCHEMA\s+)?({_NAME})\s+LIMIT \d+": Connection._show_objects,
    r"SHOW\s+USER FUNCTIONS .*": lambda _: _texts("catalog_name schema_name name is_builtin", []),
    rf"SHOW GRANTS ON (?:TABLE |VIEW )?({_NAME})": Connection._show_grants,
    rf"(GRANT|REVOKE) SELECT ON FUTURE (TABLE|VIEW)S IN (SCHEMA|DATABASE) ({_NAME}) "
    rf"{_ROLE}": Connection._grant_future,
    rf"(GRANT|REVOKE) (\w+) {_ON} {_ROLE}": Connection._grant,
    rf"{_ALTER}(?:CLUSTER BY \((.*)\)|DROP CLUSTERING KEY)": Connection._cluster,
    rf"{_ALTER}RENAME TO\s+({_NAME})": Connection._rename,
    rf"""{_ALTER}ALTER\s+((?:COLUMN )?"[^"]+" COMMENT .*)""": Connection._comment,
    rf"COMMENT ON (?:TABLE|VIEW) ({_NAME}) IS .*": Connection._comment,
    rf"PUT 'file://([^']+)' '@({_NAME})\.%({_NAME})' AUTO_COMPRESS = FALSE": Connection._put,
    rf"COPY INTO ({_NAME}) FILE_FORMAT = \(TYPE = PARQUET .*": Connection._copy,
}
