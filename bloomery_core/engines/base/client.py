"""What commands and Python steps do on a connection, where the engines differ."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Protocol

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.engines.base.syntax import Syntax

Rows = Sequence[Sequence[Any]]
Fetch = Callable[[str], Rows]

_DECIMAL = re.compile(r"(?:decimal|numeric)\((\d+), ?(\d+)\)")


class Upload(Protocol):
    """A file's rows on their way to the warehouse, in each form that an engine may want."""

    def parquet(self, *, as_text: bool = False) -> Path: ...

    def csv(self) -> AbstractContextManager[BinaryIO]:
        """In UTF-8 and without a header. NULL is an empty field, and empty text is quoted."""
        ...

    def create_table(self, kind: str = "TABLE") -> str:
        """An empty table with the rows' columns, which is dropped after the load."""
        ...

    def insert_into(self, table: str) -> None:
        """By plain INSERT statements, which is slow."""
        ...

    def cursor(self) -> AbstractContextManager[Any]:
        """The driver's own."""
        ...


@dataclass(frozen=True, kw_only=True)
class JsonRows:
    """SQL that reads rows from a JSON array of arrays of texts."""

    rows: str
    """An item of a FROM clause, in which the literal 'rows' stands for the JSON."""
    cell: str
    first_cell: int
    binary: str
    """Of the hexadecimal `{text}`."""
    array: str
    """Of the JSON array `{text}`, with elements of `{type}`."""


class Client:
    """The usual ways. An engine's subclass replaces those that do not serve it."""

    reported_types: ClassVar[dict[str, LogicalType]] = {
        r".*\[\d*\]|array.*|json.*|(struct|row|map)\(.*|variant": types.VARIANT,
        r"varchar.*|char.*|text": types.STRING,
        r"u?(tinyint|smallint|integer)|bigint": types.INT,
        r"double.*|real|float": types.FLOAT,
        r"boolean": types.BOOL,
        r"date": types.DATE,
        r"timestamp.*": types.TIMESTAMP,
    }
    """By a pattern for the type's name as the engine reports it, in lower case."""
    type_column: ClassVar[str] = "data_type"
    """SQL for that name, over `information_schema.columns`."""
    current_catalog: ClassVar[str] = "current_catalog"
    """SQL for the catalog of a name that has none."""
    after_message: ClassVar[str] = r"\n"
    """A pattern for what the driver puts after the engine's own words, in the text of an error."""
    longest_statement: ClassVar[int] = 800_000
    """The characters of data that one statement may carry."""
    json_rows: ClassVar[JsonRows]
    """How a Python step's rows arrive, unless the engine is embedded."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax

    def columns_in(self, fetch: Fetch, schema: str, catalog: str | None) -> Rows:
        """The table, name and reported type of each column, in order."""
        string = self.syntax.string
        return fetch(
            f"SELECT table_name, column_name, {self.type_column} FROM information_schema.columns "
            f"WHERE lower(table_schema) = {string(schema.lower())} "
            f"AND table_catalog = {string(catalog) if catalog else 'current_database()'} "
            "ORDER BY table_name, ordinal_position"
        )

    def table_names(self, fetch: Fetch, schema: str) -> set[str]:
        """Of the tables and views, in lower case. There are none if there is no such schema."""
        listing = fetch(
            "SELECT table_name FROM information_schema.tables WHERE table_catalog = "
            f"{self.current_catalog} AND LOWER(table_schema) = {self.syntax.string(schema.lower())}"
        )
        return {name.lower() for (name,) in listing}

    def missed_by_sqlmesh(self, fetch: Fetch, schema: str, catalog: str | None) -> dict[str, str]:
        """Each `table` and `view`, by name, of a schema in which SQLMesh's adapter found none."""
        return {}

    def prepare_dbt(self, credentials: Any) -> None:
        """Changes dbt's credentials before a command of ours connects with them."""

    def dbt_cursor(self, handle: Any) -> Any:
        """The driver's cursor, from what the engine's adapter for dbt holds of a connection."""
        return handle.cursor()

    def fetched(self, cursor: Any) -> list[tuple[Any, ...]]:
        """The rows of the cursor's query, in which an array is a list."""
        return [*map(tuple, cursor.fetchall())]

    def own_cursor(self, handle: Any, catalog: str | None, settings: Any) -> Any:
        """A cursor of ours over a host's connection and its `settings`, if the host's won't do."""
        return None

    def describe(self, table: str) -> str:
        """A query whose rows start with the name and the whole type of each column."""
        return f"DESCRIBE {table}"

    def logical_type(self, reported: str) -> LogicalType:
        """`UNKNOWN` for a type that specs do not have."""
        reported = reported.lower()
        if (decimal := _DECIMAL.fullmatch(reported)) and int(decimal[1]) <= types.MAX_PRECISION:
            return DecimalType(int(decimal[1]), int(decimal[2]))
        found = (t for pattern, t in self.reported_types.items() if re.fullmatch(pattern, reported))
        return next(found, types.UNKNOWN)

    def spec_name(self, reported: str) -> str:
        """How specs write the name of a table or a column."""
        return reported.lower() if self.syntax.folds_to_upper_case else reported

    def narrowed(self, of: exp.DataType, values: Sequence[Any]) -> exp.DataType:
        """The type that a step gets, where the engine has one name for several."""
        return of

    def unparsed(self, column: str, of: exp.DataType) -> str:
        """The text of a JSON or UUID column, which the driver would otherwise parse."""
        return self.syntax.as_text(column)

    def instant(self, column: str) -> str:
        """A column of times with a zone, in a form that the driver does not move to another."""
        return column

    def create_schema(self, schema: str, catalog: str | None) -> str:
        names = map(self.syntax.quote, filter(None, (catalog, schema)))
        return f"CREATE SCHEMA IF NOT EXISTS {'.'.join(names)}"

    def drop_schema(self, fetch: Fetch, schema: str) -> Iterable[str]:
        """With all that it holds."""
        return [f"DROP SCHEMA {schema} CASCADE"]

    def keep_private(self, schema: str) -> Iterable[str]:
        """Take back what the engine has granted by default, on a schema and on its tables."""
        return ()

    def create_private_schema(self, cursor: Any, schema: str) -> None:
        for statement in (f"CREATE SCHEMA {schema}", *self.keep_private(schema)):
            cursor.execute(statement)

    def location_of(self, cursor: Any, schema: str) -> str:
        """The region of a schema, where a listing of its grants must name that."""
        return ""

    def let_views_read(self, cursor: Any, views: str, tables: str) -> None:
        """For `views_read_as_reader`: the views of one schema may read the tables of another."""

    def replace_table(self, table: str, query: str, insert: str | None) -> Iterable[str]:
        """Statements that take effect as one. `insert` adds the same rows, if the columns stay."""
        return [f"CREATE OR REPLACE TABLE {table} AS {query}"]

    def bulk_load(self, upload: Upload) -> str:
        """Send the rows by the quickest way. Returns an item of a FROM clause that has them."""
        upload.insert_into(table := upload.create_table())
        return table
