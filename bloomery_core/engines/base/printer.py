"""Prints a tree with SQLGlot's generator, and our operations from an engine's table."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, ClassVar

import sqlglot
from sqlglot import exp
from sqlglot.generator import Generator

from bloomery_core.base.engine_names import USERS_GRAMMAR
from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.base.types import UNKNOWN
from bloomery_core.engines.base import formatting
from bloomery_core.engines.base.embedding import Embedding
from bloomery_core.engines.base.formatting import unwrapped
from bloomery_core.engines.base.syntax import Syntax
from bloomery_core.engines.base.translation import Invocation
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import External, HostModel, input_of

_LONGEST_REPEATED = 400
"""Longer SQL is bound to a name, not repeated, so that nesting never multiplies it."""
_BOUND = "_v"
_PLACES = "xyzw"
_HOLE = re.compile(r"\{([xyzw]|all|pairs|conditions|joined|type|scale|whole_digits)\}")
_OPENS = re.compile(r"(\(|\[|,|\bWHEN|\bTHEN|\bELSE)\s*$")
_LONGEST_UNBOUND = 500_000
_CLOSES = re.compile(r"\s*(\)|\]|,|(AS|THEN|WHEN|ELSE|END)\b)")


class Printer(Generator):
    stock: ClassVar[type[Generator]]

    def __init__(self, engine: Syntax, embedding: Embedding) -> None:
        super().__init__(
            pretty=True,
            dialect=engine.name,
            max_text_width=formatting.WIDTH,
            unsupported_level=sqlglot.ErrorLevel.RAISE,
        )
        self.engine, self.embedding = engine, embedding
        self._bound_values = [_BOUND]

    def preprocess(self, expression: exp.Expr) -> exp.Expr:
        return expression

    def sql(
        self, expression: str | exp.Expr | None, key: str | None = None, comment: bool = True
    ) -> str:
        """A short way for nearly every node: one that has a method of its own, and no comment."""
        node: Any = expression
        if key and isinstance(node, exp.Expr):
            node, key, comment = node.args.get(key), None, True
        method = self._dispatch.get(type(node))
        return (
            method(self, node) if method and not node.comments else super().sql(node, key, comment)
        )

    def indent(
        self,
        sql: str,
        level: int = 0,
        pad: int | None = None,
        skip_first: bool = False,
        skip_last: bool = False,
    ) -> str:
        """The stock method takes a step for each line, at each level of nesting."""
        if skip_last or not (sql and self.pretty):
            return super().indent(sql, level, pad, skip_first, skip_last)
        margin = " " * (level * self._indent + (self.pad if pad is None else pad))
        return ("" if skip_first else margin) + sql.replace("\n", "\n" + margin)

    def operation(self, node: exp.Expr) -> str:
        args: Sequence[exp.Expr] = node.expressions
        match name := node.args["this"]:
            case "run_time":
                return self.embedding.run_time()
            case "run_date":
                return self.embedding.run_date()
            case "run_id":
                return self.embedding.run_id()
            case "is_rebuild":
                return self.embedding.is_rebuild()
            case "is_partial":
                return self.embedding.is_partial()
            case "may_lose":
                return self.embedding.may_lose(args[0].name)
            case "error_text":
                return self.embedding.error_text(unwrapped(args[0], self.sql(args[0])))
            case "authored":
                return self._authored(args[0])
            case "verbatim":
                return "".join(map(self.sql, args))
            case "bound":
                return self._bound_values[-1]
            case "let":
                return self._let(*args)
            case "cast" if node.args["result"] == UNKNOWN:
                return self._operand(args[0], self.sql(args[0]))
        translation = self.engine.operations[name]
        if callable(translation):
            spelt = translation(Invocation(args, node.args["operands"], node.args["result"]))
            translation, args = (spelt, args) if isinstance(spelt, str) else spelt
        return self._filled(translation, args, node)

    def reading(self, node: exp.Expr) -> str:
        args = (self._operand(arg, self.sql(arg)) for arg in node.expressions)
        return self.embedding.read(node.name, node.args["source"], *args, fails=node.args["fails"])

    def _filled(self, template: str, args: Sequence[exp.Expr], node: exp.Expr) -> str:
        pieces, repeated = _pieces(template)
        texts = [self.sql(arg) for arg in args]
        long = {}
        for place in repeated:
            if len(texts[place]) > _LONGEST_REPEATED and self.engine.binds(args[place]):
                long[place], texts[place] = texts[place], f"_{_PLACES[place]}"
        result = ""
        for before, hole, is_delimited in pieces:
            result += before
            if hole == "type":
                result += self.engine.physical_type(node.args["result"])
            elif hole in ("scale", "whole_digits"):
                result += str(getattr(node.args["result"], hole))
            elif hole:
                text = self._hole(hole, is_delimited, args, texts)
                result = _continued(result, text) if "\n" in text else result + text
        for place, value in long.items():
            result = self._bound(texts[place], value, result)
        return self._if_not_too_long(result, node) if repeated else result

    def _if_not_too_long(self, text: str, node: exp.Expr) -> str:
        """Where no value can be named, each level of nesting multiplies the SQL."""
        if not self.engine.binding and len(text) > _LONGEST_UNBOUND:
            raise UnsupportedByTarget(
                f"an expression would take over {_LONGEST_UNBOUND:,} characters of SQL on "
                f"{self.engine.name}, which repeats a function's argument at each of its uses",
                at=next(filter(None, (each.meta.get("nested_at") for each in node.walk())), None),
                hint="give the inner calls a column of their own",
            )
        return text

    def _hole(
        self, hole: str, is_delimited: bool, args: Sequence[exp.Expr], texts: list[str]
    ) -> str:
        if hole in _PLACES:
            place = _PLACES.index(hole)
            return (unwrapped if is_delimited else self._operand)(args[place], texts[place])
        if hole == "joined":
            return self._listed([*map(self._joined_part, args, texts)], " || ", "\n|| ")
        texts = [*map(unwrapped, args, texts)]
        if hole == "conditions":
            texts = [self.sql(arg.expressions[0]) for arg in args]
        if hole == "pairs":
            texts = [*map(", ".join, zip(texts[::2], texts[1::2], strict=True))]
        elif any(map(formatting.only_for, args)):
            return f"\n{self.indent(formatting.in_lines(self, [*zip(args, texts, strict=True)]))}\n"
        return self._listed(texts, ", ", ",\n")

    def _joined_part(self, node: exp.Expr, text: str) -> str:
        """Joined text within joined text is a phrase, which keeps a line to itself."""
        return unwrapped(node, text) if type(node) is sql.Op else self._operand(node, text)

    def format_args(self, *args: Any, sep: str = ", ") -> str:
        texts = (unwrapped(arg, self.sql(arg)) if type(arg) is sql.Op else arg for arg in args)
        return super().format_args(*texts, sep=sep)

    def _listed(self, texts: list[str], between: str, between_lines: str) -> str:
        text = between.join(texts)
        if not formatting.fits(text):
            return "\n" + self.indent(between_lines.join(texts)) + "\n"
        return text

    @staticmethod
    def _operand(node: exp.Expr, text: str) -> str:
        return f"({text})" if sql.is_compound(node) else text

    def _let(self, value: exp.Expr, body: exp.Expr) -> str:
        given, binds = self.sql(value), self.engine.binds(value)
        self._bound_values.append(_BOUND if binds else self._operand(value, given))
        text = self._if_not_too_long(self.sql(body), body.parent or body)
        self._bound_values.pop()
        return self._bound(_BOUND, given, text) if binds else self._operand(body, text)

    def _bound(self, name: str, value: str, body: str) -> str:
        return self.engine.binding.format(name=name, value=value, body=body)

    def _authored(self, tree: exp.Expr) -> str:
        """Users' own SQL needs SQLGlot's rewrites, such as that of QUALIFY."""
        printer = printer_for(self.engine, is_ours=False)(self.engine, self.embedding)
        text = printer.sql(self.stock.preprocess(printer, tree.copy()))
        faults = printer.unsupported_messages
        if self.engine.name != USERS_GRAMMAR:
            faults += [
                node.sql(USERS_GRAMMAR).strip() for node in tree.walk() if _is_untranslated(node)
            ]
        if faults:
            raise UnsupportedByTarget(
                f"{self.engine.name} cannot run this SQL: {faults[0]}",
                at=tree.meta.get("at"),
                hint="rewrite it in SQL that the engine has",
            )
        return text

    def user_text(self, text: str) -> str:
        """Keep the line breaks in a name or a string out of the reach of indentation."""
        return text.replace("\n", self.SENTINEL_LINE_BREAK)

    def name(self, node: exp.Expr) -> str:
        name, printed = node.args["this"], self.embedding.printed_names
        if name not in printed:
            printed[name] = self.user_text(self.embedding.identifier(name))
        return printed[name]

    def column(self, node: exp.Column) -> str:
        """Columns are many, so skip the stock search for a schema and a catalog: ours have none."""
        name, table = node.args["this"], node.args.get("table")
        text = self.name(name) if type(name) is exp.Identifier else self.sql(name)
        return f"{self.sql(table)}.{text}" if table else text

    def alias(self, node: exp.Alias) -> str:
        value = node.args["this"]
        return f"{unwrapped(value, self.sql(value))} AS {self.name(node.args['alias'])}"

    def constant(self, node: exp.Expr) -> str:
        text, printed = str(node.args["this"]), self.embedding.printed_strings
        if not node.args["is_string"]:
            return text
        if text not in printed:
            printed[text] = self.user_text(self.embedding.string(text))
        return printed[text]

    def relation(self, node: exp.Table) -> str:
        source = input_of(node)
        is_uncollated = self.engine.keeps_collations and node.meta.get("is_uncollated")
        if is_uncollated and isinstance(source, External | HostModel):
            text = self.user_text(self.embedding.uncollated(source))
        elif source:
            text = self.user_text(self.embedding.relation(source))
        else:
            text = self.sql(node.this)
        alias = f" AS {self.sql(node, 'alias')}" if node.alias else ""
        if self.engine.fence and (read := node.meta.get("fenced_columns")):
            # Or a view's constant would be cast as the query is planned, whatever guards the cast.
            listed = formatting.listed(self, sql.columns(read, node.alias).values())
            body = f"SELECT\n{self.indent(listed)}\nFROM {text}{alias}\n{self.engine.fence}"
            text = f"(\n{self.indent(body)}\n)"
        return text + alias

    def negation(self, node: exp.Not) -> str:
        inner = node.this.this if type(node.this) is exp.Paren else node.this
        if _is_null_test(inner):
            return f"{self.sql(inner, 'this')} IS NOT NULL"
        if type(inner) is exp.Not and _is_null_test(inner.this):
            return self.sql(inner, "this")
        if type(inner) is exp.In and not inner.args.get("unnest"):
            value = self.sql(inner, "this")
            return f"{value} NOT{self.sql(inner).removeprefix(value)}"
        return self.not_sql(node)

    def order_sql(self, expression: exp.Order, flat: bool = False) -> str:
        """SQLGlot keeps a window's order on one line, however long that gets."""
        if not flat or expression.this:
            return super().order_sql(expression, flat)
        terms = self._listed([*map(self.sql, expression.expressions)], ", ", ",\n").rstrip()
        return f"ORDER BY{terms}" if terms.startswith("\n") else f"ORDER BY {terms}"

    def query(self, node: exp.Select) -> str:
        # The stock rewrites of a SELECT change the tree in place, and ours need none of them.
        text = formatting.select(self, node)
        is_fenced = self.engine.fence and node.meta.get("is_fenced")
        return f"{text}\n{self.engine.fence}" if is_fenced else text


def _is_null_test(node: exp.Expr) -> bool:
    return type(node) is exp.Is and isinstance(node.expression, exp.Null)


def _continued(start: str, lines: str) -> str:
    """`lines` after `start`, indented as its last line is."""
    last = start.rpartition("\n")[2]
    indented = lines.replace("\n", "\n" + " " * (len(last) - len(last.lstrip())))
    return (start.rstrip(" ") if lines.startswith("\n") else start) + indented


def _is_untranslated(node: exp.Expr) -> bool:
    """Syntax that SQLGlot would pass on to another engine without a warning."""
    match node:
        case exp.Star():
            return any(node.args.get(key) for key in ("except_", "replace", "rename"))
        case exp.Group():
            return bool(node.args.get("all")) and not node.expressions
        case exp.Ordered():
            return node.name.upper() == "ALL" and not node.find(exp.Identifier)
    return isinstance(node, exp.Columns | exp.Comprehension)


@cache
def _pieces(template: str) -> tuple[list[tuple[str, str, bool]], list[int]]:
    """Each hole with the text before it and whether it needs no parentheses; and which
    arguments are mentioned more than once."""
    parts = _HOLE.split(template)
    holes = parts[1::2]
    pieces = [
        (before, hole, bool(_OPENS.search(before) and _CLOSES.match(after)))
        for before, hole, after in zip(parts[::2], holes, parts[2::2], strict=False)
    ]
    uses = Counter(holes)
    repeated = [place for place, hole in enumerate(_PLACES) if uses[hole] > 1]
    return [*pieces, (parts[-1], "", False)], repeated


@cache
def printer_for(engine: Syntax, *, is_ours: bool = True) -> type[Printer]:
    stock = sqlglot.Dialect.get_or_raise(engine.name).generator_class
    nodes: dict[type[exp.Expr], Callable[[Any, Any], str]] = {
        sql.Op: Printer.operation,
        sql.Reading: Printer.reading,
        exp.Identifier: Printer.name,
        exp.Literal: Printer.constant,
        exp.Table: Printer.relation,
        exp.Not: Printer.negation,
    }
    if is_ours:
        nodes |= {exp.Select: Printer.query, exp.Column: Printer.column, exp.Alias: Printer.alias}
        nodes |= {**formatting.FORMATS, **engine.nodes}
    else:
        nodes |= engine.authored_nodes
    members = {"TRANSFORMS": stock.TRANSFORMS | nodes, "stock": stock}
    return type("Printer", (Printer, stock), members)
