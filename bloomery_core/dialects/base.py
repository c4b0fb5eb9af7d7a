"""A dialect is a few tables; this module prints a tree with them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.generator import Generator

from bloomery_core.errors import InvariantViolated
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import External, HostModel, Input, Own, Stored, input_of
from bloomery_core.types import DecimalType, LogicalType


@dataclass(frozen=True)
class Use:
    """One use of an operation, for a spelling that depends on types or on constants."""

    args: tuple[exp.Expr, ...]
    operands: tuple[LogicalType, ...]
    result: LogicalType


Spelling = str | Callable[[Use], str]
"""SQL with holes: `{x}`, `{y}`, `{z}` and `{w}` for the arguments, `{all}` for a list of them,
`{type}` for the result's type. It is safe as an operand: an infix form brings its parentheses."""


class Embedding:
    """How SQL sits in a host's file. This one is no host at all: the SQL runs as it is."""

    def __init__(self, dialect: "Dialect") -> None:
        self.dialect = dialect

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

    def run_id(self) -> str:
        """Text that names this run."""
        return "NULL"


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    """Also SQLGlot's name for it."""
    type_names: Mapping[str, str]
    """By `LogicalType.kind`."""
    operations: Mapping[str, Spelling]
    reserved_words: frozenset[str]

    def render(self, node: exp.Expr, embedding: Embedding | None = None) -> str:
        printer = self._printer(
            pretty=True,
            dialect=self.name,
            max_text_width=100,
            unsupported_level=sqlglot.ErrorLevel.RAISE,
        )
        printer.engine, printer.embedding = self, embedding or Embedding(self)
        return printer.generate(node, copy=False)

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
    def _printer(self) -> type["_Printer"]:
        stock = sqlglot.Dialect.get_or_raise(self.name).generator_class
        transforms = {kind: f for kind, f in stock.TRANSFORMS.items() if kind not in _OUR_NODES}
        return type("Printer", (_Printer, stock), {"TRANSFORMS": transforms | _OUR_NODES})


_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")
_HOLE = re.compile(r"\{([xyzw]|all|type)\}")
_OPENS = re.compile(r"(\(|,|\bWHEN|\bTHEN|\bELSE)\s*$")
_CLOSES = re.compile(r"\s*(\)|,|(AS|THEN|WHEN|ELSE|END)\b)")


class _Printer(Generator):
    engine: Dialect
    embedding: Embedding

    def preprocess(self, expression: exp.Expr) -> exp.Expr:
        return expression

    def operation(self, node: exp.Expr) -> str:
        if node.name in ("run_time", "run_id"):
            return self.embedding.run_time() if node.name == "run_time" else self.embedding.run_id()
        spelling = self.engine.operations.get(node.name)
        if spelling is None:
            raise InvariantViolated(f"{self.engine.name} has no spelling for '{node.name}'")
        if not isinstance(spelling, str):
            use = Use(tuple(node.expressions), node.args["operands"], node.args["result"])
            spelling = spelling(use)
        args = [self.sql(arg) for arg in node.expressions]
        return _HOLE.sub(lambda hole: self._fill(hole, node, args), spelling)

    def _fill(self, hole: re.Match[str], node: exp.Expr, args: list[str]) -> str:
        before = hole.string[: hole.start()]
        if hole[1] == "type":
            return self.engine.physical_type(node.args["result"])
        if hole[1] == "all":
            text = ", ".join(args)
            if len(text) > self.max_text_width or "\n" in text:
                text = "\n" + self.indent(",\n".join(args)) + "\n"
        else:
            position = "xyzw".index(hole[1])
            text = args[position]
            is_delimited = _OPENS.search(before) and _CLOSES.match(hole.string, hole.end())
            if not is_delimited and sql.is_compound(node.expressions[position]):
                text = f"({text})"
        line = before.rpartition("\n")[2]
        return text.replace("\n", "\n" + " " * (len(line) - len(line.lstrip())))

    def user_text(self, text: str) -> str:
        """Keep the line breaks in a name or a string out of the reach of indentation."""
        return text.replace("\n", self.SENTINEL_LINE_BREAK)

    def name(self, node: exp.Expr) -> str:
        return self.user_text(self.embedding.identifier(node.name))

    def constant(self, node: exp.Expr) -> str:
        return self.user_text(self.embedding.string(node.name)) if node.is_string else node.name

    def relation(self, node: exp.Table) -> str:
        source = input_of(node)
        text = self.user_text(self.embedding.relation(source)) if source else self.sql(node.this)
        return f"{text} AS {self.sql(node, 'alias')}" if node.alias else text

    def negation(self, node: exp.Not) -> str:
        if isinstance(node.this, exp.Is) and isinstance(node.this.expression, exp.Null):
            return f"{self.sql(node.this, 'this')} IS NOT NULL"
        return self.not_sql(node)


_OUR_NODES: dict[type[exp.Expr], Callable[[Any, Any], str]] = {
    sql.Op: _Printer.operation,
    exp.Identifier: _Printer.name,
    exp.Literal: _Printer.constant,
    exp.Table: _Printer.relation,
    exp.Not: _Printer.negation,
    # The stock rewrites of a SELECT change the tree in place, and ours need none of them.
    exp.Select: Generator.select_sql,
}
