"""How an engine's SQL is written: all that the printer needs to know of it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.generator import Generator

from bloomery_core.base.types import STRING, DecimalType, LogicalType
from bloomery_core.engines.base.sources import Shortcuts, SourceReader
from bloomery_core.engines.base.translation import Translations

_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")
_PLAIN_TEXT = re.compile(r"[\w .,:=()]*")
"""No engine escapes these."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Syntax:
    name: str
    """Of its folder, and also what SQLGlot, dbt and SQLMesh call it."""
    type_names: Mapping[str, str]
    """By `LogicalType.kind`."""
    operations: Translations
    shortcuts: Shortcuts
    reserved_words: frozenset[str]
    binding: str
    """SQL for `{body}`, in which `{name}` stands for `{value}`. With none, that is repeated."""
    fence: str = ""
    """Ends a SELECT whose values the engine would otherwise compute again at each use."""
    nodes: Mapping[type[exp.Expr], Callable[[Any, Any], str]] = field(default_factory=dict)
    """Given the printer and a node of SQLGlot's, each writes what the usual SQL would get wrong."""
    authored_nodes: Mapping[type[exp.Expr], Callable[[Any, Any], str]] = field(default_factory=dict)
    """The same, in users' own SQL."""
    folds_to_upper_case: bool = False
    """A bare name stands for that name in capitals, so those that need quotes get capitals too."""
    keeps_collations: bool = False
    """A source's text may have a collation, even as the storage macro `source_rows` gives it."""

    def physical_type(self, t: LogicalType) -> str:
        name = self.type_names[t.kind]
        return f"{name}({t.precision}, {t.scale})" if isinstance(t, DecimalType) else name

    def binds(self, value: exp.Expr) -> bool:
        """Whether `binding` can give this value a name."""
        return bool(self.binding)

    def quote(self, name: str) -> str:
        """`name` as an identifier, in quotes only if it needs them."""
        if _PLAIN_NAME.fullmatch(name) and name not in self._keywords:
            return name
        return self._generator.sql(exp.Identifier(this=self.kept_name(name), quoted=True))

    def kept_name(self, name: str) -> str:
        """What the engine calls the table or column that `quote` names."""
        return name.upper() if self.folds_to_upper_case else name

    def string(self, text: str) -> str:
        if _PLAIN_TEXT.fullmatch(text):
            return f"'{text}'"
        return self._generator.sql(exp.Literal.string(text))

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS {self.physical_type(STRING)})"

    @cached_property
    def reader(self) -> SourceReader:
        general = {
            name.removeprefix("source_").removeprefix("text_as_"): text
            for name, text in self.operations.items()
            if name.startswith(("source_", "text_as_")) and isinstance(text, str)
        }
        general |= {"keys": "{y}", "since": "{x} IS NOT NULL", "not_since": "{x} IS NULL"}
        shortcuts = {"keys": self.shortcuts["json"], "content": {"varchar": "{x}"}}
        shortcuts["not_since"] = {
            of: f"{{x}} IS NULL OR NOT ({since})" for of, since in self.shortcuts["since"].items()
        }
        return SourceReader({**shortcuts, **self.shortcuts}, general, self.type_names, self.binding)

    @cached_property
    def _generator(self) -> Generator:
        """It knows the engine's quotes and escapes, and SQLMesh reads our SQL by the same rules."""
        return sqlglot.Dialect.get_or_raise(self.name).generator()

    @cached_property
    def _keywords(self) -> frozenset[str]:
        # SQLMesh parses the SQL before the engine does, so SQLGlot's keywords count too.
        syntax = sqlglot.Dialect.get_or_raise(self.name)
        phrases = [*syntax.tokenizer_class.KEYWORDS, *syntax.parser_class.NO_PAREN_FUNCTION_PARSERS]
        return self.reserved_words | {phrase.lower() for phrase in phrases}
