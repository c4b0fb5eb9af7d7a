"""A model's SQL as text with a tree beside it, so that an edit leaves its layout and comments."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import TokenType

from bloomery.onboarding.importing import Untranslatable

Span = tuple[int, int]

_RULES = (
    *(
        "primary",
        "function",
        "unary",
        "types",
        "column",
        "factor",
        "term",
        "bitwise",
        "range",
        "disjunction",
    ),
    *("expression", "ordered", "cte", "from", "join", "group"),
)
"""The rules of the grammar whose results get a span."""


class WrittenSql:
    def __init__(self, text: str, grammar: str) -> None:
        self.text, dialect = text, Dialect.get_or_raise(grammar)
        try:
            parser = _spanning(dialect.parser_class)(dialect=dialect)
            [tree] = filter(None, parser.parse(dialect.tokenize(text), text))
        # On some input SQLGlot fails with an error that is not its own.
        except (SqlglotError, RecursionError, AttributeError, IndexError, TypeError, ValueError):
            raise Untranslatable("its SQL cannot be read as one query") from None
        self.tree: exp.Expr = tree

    def span(self, node: exp.Expr) -> Span:
        if found := node.meta.get("span"):
            return found[0], found[1]
        if isinstance(node, exp.Binary):
            return self.span(node.this)[0], self.span(node.expression)[1]
        if isinstance(node, exp.Table | exp.Identifier):
            place = (node.this if isinstance(node, exp.Table) else node).meta
            return place["start"], place["end"] + 1
        if isinstance(node, exp.Column) and not node.is_star:
            return self.span(node.parts[0])[0], self.span(node.this)[1]
        if isinstance(node, exp.Cast):  # `x::date`, or one that SQLGlot has added
            start, end = self.span(node.this)
            return start, node.to.meta.get("span", (0, end))[1]
        raise Untranslatable(f"`{node.sql()[:60]}` cannot be rewritten")

    def of(self, node: exp.Expr) -> str:
        return self.text[slice(*self.span(node))]

    def selections_of(self, node: exp.Expr) -> Iterator[str]:
        """Queries, one of which is likely to be valid, with `node` as their column `probed`."""
        if (select := node.parent_select) is None:
            return
        clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
        rows = "\n".join(self.of(each) for each in clauses if each)
        group = self.of(select.args["group"]) if select.args.get("group") else ""
        own, probed = ", ".join(map(self.of, select.expressions)), f"{self.of(node)} AS probed"
        for query in (f"SELECT {probed} {rows}", f"SELECT {own}, {probed} {rows} {group}"):
            yield self._among_ctes(query, select)

    def _among_ctes(self, query: str, select: exp.Expr) -> str:
        around: exp.Expr | None = select
        within: exp.Expr | None = None
        while around:
            if clause := around.args.get("with_"):
                is_recursive, ctes = bool(clause.args.get("recursive")), clause.expressions
                if within and within.parent is clause:
                    ctes = ctes[: (within.index or 0) + is_recursive]
                if listed := ",\n".join(map(self.of, ctes)):
                    word = "WITH RECURSIVE" if is_recursive else "WITH"
                    query = f"{word} {listed} SELECT * FROM ({query}) AS inside"
            within = around if isinstance(around, exp.CTE) else within
            around = around.parent
        return query


class Edits:
    """Changes to a text. Of two that wrap the same part, the earlier is the outer."""

    def __init__(self, sql: WrittenSql) -> None:
        self.sql = sql
        self._edits: list[tuple[tuple[int, int, int], int, str]] = []

    def wrap(self, node: exp.Expr, before: str, after: str) -> None:
        (start, end), order = self.sql.span(node), len(self._edits)
        self._edits += [((start, 1, order), start, before), ((end, 0, -order), end, after)]

    def replace(self, part: exp.Expr | Span, text: str) -> None:
        start, end = part if isinstance(part, tuple) else self.sql.span(part)
        self._edits.append(((start, 2, len(self._edits)), end, text))

    def applied(self) -> str:
        pieces, done = [], 0
        for (start, _, _), end, text in sorted(self._edits):
            if start >= done:  # or else it is inside a part that is replaced
                pieces += [self.sql.text[done:start], text]
                done = end
        return "".join(pieces) + self.sql.text[done:]


def with_relations(text: str, grammar: str, replacements: Mapping[str, str]) -> str:
    """`text` with other words for each relation, but not in its strings and comments."""
    try:
        tokens = Dialect.get_or_raise(grammar).tokenize(text)
    except SqlglotError:
        raise Untranslatable("its SQL cannot be read as one query") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        text = text[: tokens.pop().start]
    starts, ends = {each.start for each in tokens}, {each.end + 1 for each in tokens}

    def replaced(found: re.Match[str]) -> str:
        is_whole = found.start() in starts and found.end() in ends
        return replacements[found[0]] if is_whole else found[0]

    longest_first = sorted(replacements, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), replaced, text) if replacements else text


def tidy(text: str, grammar: str) -> str:
    """Without the runs of empty lines that Jinja leaves."""
    pieces, done = [], 0
    for token in Dialect.get_or_raise(grammar).tokenize(text):
        if token.start >= done:
            pieces += [_tidy_gap(text[done : token.start]), text[token.start : token.end + 1]]
            done = token.end + 1
    return ("".join(pieces) + _tidy_gap(text[done:])).strip() + "\n"


def _tidy_gap(gap: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"[ \t\r]+\n", "\n", gap))


@cache
def _spanning(parser: type[Parser]) -> type[Parser]:
    def noting(rule: Callable[..., Any]) -> Callable[..., Any]:
        def parse(self: Any, *arguments: Any, **options: Any) -> Any:
            first = self._curr
            node = rule(self, *arguments, **options)
            if isinstance(node, exp.Expr) and first and self._prev.end >= first.start:
                node.meta.setdefault("span", (first.start, self._prev.end + 1))
            return node

        return parse

    rules = {f"_parse_{name}": noting(getattr(parser, f"_parse_{name}")) for name in _RULES}
    return type(parser.__name__, (parser,), rules)
