"""A dialect is a few tables, and an embedding is what a host changes in its SQL."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import sqlglot
from sqlglot import exp

from bloomery_core.dialects.printer import Printer, printer_for
from bloomery_core.dialects.spelling import Spelling
from bloomery_core.errors import UnsupportedByTarget
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import External, HostModel, Input, Own, Stored
from bloomery_core.types import DecimalType, LogicalType

_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")


class Embedding:
    """How SQL sits in a host's file. This one is no host at all: the SQL runs as it is."""

    def __init__(self, dialect: "Dialect") -> None:
        self.dialect = dialect
        self.printed_names: dict[str, str] = {}
        """The printer's memory of `identifier`: most of a query is the same few names."""

    def relation(self, source: Input) -> str:
        match source:
            case Stored(relation):
                return self.relation(relation)
            case Own(schema, name):
                parts = [schema, name]
            case External(catalog, schema, name):
                parts = [catalog, schema, name] if catalog else [schema, name]
            case HostModel(name):
                parts = [name]
        return ".".join(map(self.identifier, parts))

    def identifier(self, name: str) -> str:
        return self.dialect.quote(name)

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def run_time(self) -> str:
        """When this run started, as a UTC timestamp."""
        return self.dialect.render(self.dialect.utc_now())

    def is_rebuild(self) -> str:
        """A condition that is true when the user has asked for a full refresh."""
        return "FALSE"

    def run_id(self) -> str:
        """Text that names this run."""
        return "NULL"

    def error_text(self, message: str) -> str:
        """`message` is SQL for text that the host will print in an error."""
        return message


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    """Also SQLGlot's name for it."""
    type_names: Mapping[str, str]
    """By `LogicalType.kind`."""
    operations: Mapping[str, Spelling]
    reserved_words: frozenset[str]
    binding: str
    """SQL for `{body}`, in which `{name}` stands for `{value}`."""
    version_query: str
    oldest_version: tuple[int, ...]
    fence: str = ""
    """Ends a SELECT whose values the engine would otherwise compute again at each use."""

    def check_version(self, reported: str) -> None:
        """Refuse an engine that is too old. `reported` is the result of `version_query`."""
        number = re.search(r"[0-9]+([.][0-9]+)*", reported)
        if number and tuple(map(int, number[0].split("."))) < self.oldest_version:
            oldest = ".".join(map(str, self.oldest_version))
            raise UnsupportedByTarget(
                f"bloomery needs {self.name} {oldest} or later, and this is {number[0]}",
                hint="upgrade the engine, or point the connection at a newer one",
            )

    def render(self, node: exp.Expr, embedding: Embedding | None = None) -> str:
        return self._printer(self, embedding or Embedding(self)).generate(node, copy=False)

    def physical_type(self, t: LogicalType) -> str:
        name = self.type_names[t.kind]
        return f"{name}({t.precision}, {t.scale})" if isinstance(t, DecimalType) else name

    def quote(self, name: str) -> str:
        """`name` as an identifier, in quotes only if it needs them."""
        if _PLAIN_NAME.fullmatch(name) and name not in self._keywords:
            return name
        return '"' + name.replace('"', '""') + '"'

    def utc_now(self) -> exp.Expr:
        return sql.op("utc_now")

    @cached_property
    def _keywords(self) -> frozenset[str]:
        # SQLMesh parses the SQL before the engine does, so SQLGlot's keywords count too.
        syntax = sqlglot.Dialect.get_or_raise(self.name)
        phrases = [*syntax.tokenizer_class.KEYWORDS, *syntax.parser_class.NO_PAREN_FUNCTION_PARSERS]
        return self.reserved_words | {phrase.lower() for phrase in phrases}

    @cached_property
    def _printer(self) -> type[Printer]:
        return printer_for(self.name)
