"""The SQL that users write for steps: read as DuckDB spells it, with `:name` placeholders."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import traverse_scope
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

from bloomery_core.base.backtracking import bounded
from bloomery_core.base.engine_names import USERS_GRAMMAR
from bloomery_core.base.errors import StepDeterminismError, StepError
from bloomery_core.base.location import NOWHERE, Location

SYNTAX = USERS_GRAMMAR
MAX_CHARACTERS = 500_000

_PLACEHOLDER = re.compile(r"(?<![\w'\")\]]):[A-Za-z_]\w*")
_VOLATILE = (
    exp.CurrentDate,
    exp.CurrentDatetime,
    exp.CurrentTime,
    exp.CurrentTimestamp,
    exp.Localtime,
    exp.Localtimestamp,
    exp.Rand,
    exp.Randn,
    exp.TableSample,
    exp.Uuid,
)
_VOLATILE_NAMES = re.compile(
    r"now|(get_current|clock|statement|transaction)_time(stamp)?|timeofday"
    r"|current_local\w+|nextval|currval|setseed|shuffle|uuidv\d|random_\w+"
)


@dataclass(frozen=True)
class Body:
    text: str
    at: Location = NOWHERE
    """Its own file, or else the place of its manifest."""
    dialect: str | None = None

    @cached_property
    def tree(self) -> exp.Expr:
        """Each placeholder is a column whose name starts with a colon."""
        return self.parsed_by(self._grammar.parser_class)

    @property
    def _grammar(self) -> Dialect:
        return Dialect.get_or_raise(self.dialect or SYNTAX)

    def parsed_by(self, parser: type[Parser]) -> exp.Expr:
        for token in self.tokens:
            if token.text == "{" and self.text[token.start + 1 : token.start + 2] in (
                "{",
                "%",
                "#",
            ):
                raise StepError(
                    "a model is plain SQL, and has no Jinja",
                    at=self.span(token.start, 2),
                    hint="for {{ ref('orders') }} write orders; leave out {{ config() }}",
                )
        try:
            parsed = bounded(parser)(dialect=self._grammar).parse(self.tokens, self.text)
        except ParseError as error:
            found = error.errors[0] if error.errors else {}
            start = self._offset(found.get("line", 1), found.get("col", 1))
            length = len(found.get("highlight") or " ")
            raise self._unreadable(max(start + 1 - length, 0), length) from error
        except RecursionError:
            hint = "move its inner parts to CTEs, and give each JOIN an ON or write CROSS JOIN"
            raise StepError("this SQL nests too deep", at=self.place(), hint=hint) from None
        # On some broken input SQLGlot fails with an error that is not its own.
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise self._unreadable(0, 1) from error
        statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
        if len(statements) != 1:
            raise StepError(
                f"a step's body is one statement, and this has {len(statements)}",
                at=self.place(),
                hint="write one SELECT, or for a macro one expression",
            )
        if foreign := statements[0].find(exp.Placeholder, exp.Parameter):
            hint = "write a parameter as `:name`"
            raise StepError("nothing fills this placeholder", at=self.place(foreign), hint=hint)
        return statements[0]

    @cached_property
    def placeholders(self) -> dict[str, Location]:
        """Where each is first used."""
        found: dict[str, Location] = {}
        for token in filter(_is_placeholder, self.tokens):
            found.setdefault(token.text[1:], self.span(token.start, len(token.text)))
        return found

    def respelled(self, mark: str) -> str:
        """The text, with `mark` for the colon of each placeholder."""
        letters = list(self.text)
        for token in filter(_is_placeholder, self.tokens):
            letters[token.start] = mark
        return "".join(letters)

    def bound(self, values: Mapping[str, exp.Expr]) -> exp.Expr:
        """A new tree, with names folded and a node, never text, in place of each placeholder."""

        def fill(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.ByteString | exp.RawString | exp.National):
                return exp.Literal.string(node.name)  # the one form that every printer escapes
            name = placeholder_name(node)
            return values[name].copy() if name else node

        return normalize_identifiers(self.tree.transform(fill))  # a quoted name keeps its case

    def with_any_values(self) -> exp.Query:
        """A model's query, for those who only read its names."""
        query = self.bound({name: exp.Literal.number(0.5) for name in self.placeholders})
        assert isinstance(query, exp.Query)
        return query

    def volatile_calls(self) -> Iterator[StepDeterminismError]:
        for node in self.tree.walk():
            if is_volatile(node):
                yield StepDeterminismError(
                    f"`{node.sql(SYNTAX).strip()}` gives another answer on each run",
                    at=self.place(node),
                    hint="pass the value as a parameter, or derive it from a column",
                )

    def place(self, node: exp.Expr | None = None) -> Location:
        """Where `node` is written, as nearly as SQLGlot records it."""
        while node is not None:
            if known := next(
                (each.meta for each in node.walk(bfs=False) if "start" in each.meta), None
            ):
                return self.span(known["start"], known["end"] + 1 - known["start"])
            node = node.parent
        return self.span(self.tokens[0].start if self.tokens else 0, 1)

    @cached_property
    def tokens(self) -> list[Token]:
        """A placeholder becomes one plain word, so that a keyword such as `:end` can be one."""
        if len(self.text) > MAX_CHARACTERS:
            raise StepError(
                f"this SQL has {len(self.text):,} characters; the limit is {MAX_CHARACTERS:,}",
                at=self.span(0, 1),
                hint="split it into several models, or load a long list of values as a table",
            )
        try:
            written = iter(self._grammar.tokenize(self.text))
        except SqlglotError as error:
            raise self._unreadable(0, 1, "close the quote or the comment that is open") from error
        tokens = []
        for token in written:
            token.comments = []  # hosts would evaluate the Jinja in them
            match = _PLACEHOLDER.match(self.text, token.start)
            if match and token.token_type == TokenType.COLON:
                word = next(written)
                token = Token(TokenType.VAR, match[0], word.line, word.col, token.start, word.end)
            if token.token_type == TokenType.DIV and token.text.isalpha():
                token.token_type = TokenType.VAR  # the function; the operator is `//`
            tokens.append(token)
        return tokens

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(each.end() for each in re.finditer("\n", self.text))]

    def _offset(self, line: int, column: int) -> int:
        return sum(len(each) + 1 for each in self.text.split("\n")[: line - 1]) + column - 1

    def span(self, start: int, length: int) -> Location:
        if self.at.line or not self.at.file:
            return self.at
        line = bisect_right(self._line_starts, start)
        return Location(self.at.file, line, start + 1 - self._line_starts[line - 1], length)

    def _unreadable(self, start: int, length: int, hint: str = "") -> StepError:
        hint = hint or f"correct it; it is read as {self.dialect or SYNTAX} SQL"
        return StepError("a step's body is not valid SQL", at=self.span(start, length), hint=hint)


def placeholder_name(node: exp.Expr) -> str | None:
    if isinstance(node, exp.Column) and node.name.startswith(":") and not node.this.quoted:
        return node.name[1:]
    return None


def tables_in(query: exp.Expr) -> list[exp.Table]:
    """The relations that a query reads: not its CTEs, and not table functions."""
    ctes = {
        id(table)
        for scope in traverse_scope(query)
        for table in scope.tables
        if not table.db and table.name.lower() in map(str.lower, scope.cte_sources)
    }
    named = (table for table in query.find_all(exp.Table) if isinstance(table.this, exp.Identifier))
    return [table for table in named if id(table) not in ctes]


def rename_tables(query: exp.Expr) -> dict[str, str]:
    """Gives each relation a plain name for SQLGlot's schemas, and returns what each was called."""
    written = {}
    for position, table in enumerate(tables_in(query)):
        name = f"input_{position}"
        written[name] = dotted_name(table)
        table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
        for part, value in {"this": exp.to_identifier(name), "db": None, "catalog": None}.items():
            table.set(part, value)
    return written


def names_its_columns(query: exp.Query) -> bool:
    return "*" not in query.named_selects and not query.find(exp.Columns, exp.Pivot)


def dotted_name(table: exp.Table) -> str:
    return ".".join(part.name.lower() for part in table.parts)


def is_volatile(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        name = node.name.lower()
        counts_from_today = name == "age" and len(node.expressions) == 1
        return counts_from_today or bool(_VOLATILE_NAMES.fullmatch(name))
    return isinstance(node, _VOLATILE) and not node.args.get("seed")


def _is_placeholder(token: Token) -> bool:
    return token.token_type == TokenType.VAR and token.text.startswith(":")
