"""Users' own SQL, fitted into the blueprint's trees."""

import re
from collections.abc import Mapping
from typing import TypeVar, cast

from sqlglot import TokenType, exp

from bloomery_core.base.location import Location
from bloomery_core.base.types import STRING, LogicalType
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Input
from bloomery_core.steps.bodies import Body, dotted_name, tables_in

_Tree = TypeVar("_Tree", bound=exp.Expr)
_PARSERS = (
    *(exp.StrToTime, exp.StrToDate, exp.Date, exp.FromBase64, exp.ParseJSON),
    *(exp.JSONExtract, exp.JSONExtractScalar, exp.JSONKeys, exp.JSONType),
)
_NOT_INERT = re.compile(r"[{@\\\n]")
_JSON_PARSERS = ("json_array_length", "json_structure", "json_transform", "from_json")


def expression(text: str, values: Mapping[str, exp.Expr], of: LogicalType) -> exp.Expr:
    found = sql.op("authored", quoting_no_value(exp.Paren(this=_bound(text, values))))
    if of == STRING:
        return sql.cast(found, of)
    return _checked(sql.cast(found.copy(), of), found, sql.op("type", result=of), str(of))


def value(text: str, operands: Mapping[str, exp.Expr], at: Location, is_private: bool) -> exp.Expr:
    """A part of a checked query whose type only the engine knows."""
    tree = exp.Paren(this=_bound(text, operands))
    tree.meta["at"] = at
    return sql.op("authored", quoting_no_value(tree) if is_private else tree)


def verbatim(body: Body, values: Mapping[str, exp.Expr], inputs: Mapping[str, Input]) -> exp.Query:
    """A query as it is written, but for its tables, its parameters and what a host would expand."""
    swapped: dict[int, tuple[int, exp.Expr]] = {}
    for table in tables_in(body.tree):
        first, last = table.parts[0].meta, table.parts[-1].meta
        name = table.name if table.this.quoted else table.name.lower()
        source = sql.table(inputs[dotted_name(table)], None if table.alias else name)
        source.meta["is_uncollated"] = True
        swapped[first["start"]] = last["end"] + 1, source
    pieces: list[exp.Expr] = []
    end = body.tokens[0].start
    for token in (each for each in body.tokens if each.token_type != TokenType.SEMICOLON):
        if token.start < end:
            continue
        gap, written = body.text[end : token.start], body.text[token.start : token.end + 1]
        end, piece = token.end + 1, cast(exp.Expr, exp.Var(this=written.replace("{", "{ ")))
        if token.start in swapped:
            end, piece = swapped[token.start]
        elif written.startswith(":") and written[1:] in values:
            piece = sql.grouped(values[written[1:]].copy())
        elif _NOT_INERT.search(written) and token.token_type.name.endswith("STRING"):
            piece = exp.Literal.string(token.text)
        elif _NOT_INERT.search(written) and token.token_type == TokenType.IDENTIFIER:
            piece = sql.identifier(token.text)
        indent = re.search(r"\n *(?=[^\n]*$)", gap)  # comments go, since hosts expand them too
        pieces += [exp.Var(this=indent[0] if indent else " " * bool(gap)), piece]
    return cast(exp.Query, sql.op("verbatim", *pieces))


def query(
    text: str, values: Mapping[str, exp.Expr], inputs: Mapping[str, Input], at: Location
) -> exp.Query:
    """`inputs` holds what each table stands for, by its name as written."""
    tree = _bound(text, values)
    tree.meta["at"] = at  # for the printer, should the engine lack something that it uses
    for table in tables_in(tree):
        table.meta.update(input=inputs[dotted_name(table)], is_uncollated=True)
        # The host gives the relation another name, and columns may be qualified by this one.
        if not table.alias:
            table.set("alias", exp.TableAlias(this=table.this.copy()))
    for column in tree.find_all(exp.Column):
        column.set("db", None)
        column.set("catalog", None)
    return cast(exp.Query, sql.op("authored", tree))  # it prints as one


def quoting_no_value(tree: _Tree) -> _Tree:
    """An engine's error shows a value that it cannot read, which may be private. Ours does not."""
    for reading in reversed([each for each in tree.find_all(exp.Func) if _reads_text(each)]):
        argument, trial = _subject(reading), reading.copy()
        _subject(trial).replace(sql.op("bound"))
        message = "a function cannot read its argument as a time, JSON or Base64"
        argument.replace(sql.op("readable", argument.copy(), trial, message, argument.copy()))
    for found in reversed([each for each in tree.find_all(exp.Cast) if _may_quote(each)]):
        found.replace(_checked(found.copy(), found.this, found.to, found.to.sql()))
    return tree


def _subject(call: exp.Func) -> exp.Expr:
    return cast(exp.Expr, call.expressions[0] if isinstance(call, exp.Anonymous) else call.this)


def _reads_text(call: exp.Func) -> bool:
    """Whether it parses its first argument, and is told how by constants."""
    if isinstance(call, exp.Anonymous):
        if not (call.expressions and call.name.lower() in _JSON_PARSERS):
            return False
    elif not (isinstance(call, _PARSERS) and call.this):
        return False
    subject = _subject(call)
    others = (each for each in call.iter_expressions() if each is not subject)
    return (
        subject.find(exp.Column, exp.Query) is not None
        and not subject.find(exp.Explode, exp.Unnest)
        and not isinstance(subject.unnest(), exp.JSONExtract | exp.ParseJSON)
        and not any(each.find(exp.Column, exp.Query, exp.AggFunc) for each in others)
    )


def _checked(converted: exp.Expr, value: exp.Expr, to: exp.Expr, type_name: str) -> exp.Expr:
    # Copies, since a dialect would bind a repeated operand in a way that a window cannot be.
    fails = sql.op("cast_fails", value.copy(), to.copy(), value.copy())
    error = sql.op(
        "cast_error", f"a value does not convert to {type_name}", to.copy(), value.copy()
    )
    return sql.case((fails, error), otherwise=converted)


def _may_quote(found: exp.Cast) -> bool:
    """No CASE may hold a function that gives several rows."""
    is_fallible = type(found) is exp.Cast and not found.to.is_type(*exp.DataType.TEXT_TYPES)
    gives_rows = found.find(exp.Explode, exp.Unnest)
    return is_fallible and found.find(exp.Column, exp.Query) is not None and not gives_rows


def _bound(text: str, values: Mapping[str, exp.Expr]) -> exp.Expr:
    return Body(text).bound({name: sql.grouped(value) for name, value in values.items()})
