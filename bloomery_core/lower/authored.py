"""Users' own SQL, fitted into the blueprint's trees."""

from collections.abc import Mapping
from typing import cast

from sqlglot import exp

from bloomery_core.location import Location
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Input
from bloomery_core.steps.bodies import Body, dotted_name, tables_in


def expression(text: str, values: Mapping[str, exp.Expr]) -> exp.Expr:
    return sql.op("authored", exp.Paren(this=_bound(text, values)))


def query(
    text: str, values: Mapping[str, exp.Expr], inputs: Mapping[str, Input], at: Location
) -> exp.Query:
    """`inputs` holds what each table stands for, by its name as written."""
    tree = _bound(text, values)
    tree.meta["at"] = at  # for the printer, should the engine lack something that it uses
    for table in tables_in(tree):
        table.meta["input"] = inputs[dotted_name(table)]
        # The host gives the relation another name, and columns may be qualified by this one.
        if not table.alias:
            table.set("alias", exp.TableAlias(this=table.this.copy()))
    for column in tree.find_all(exp.Column):
        column.set("db", None)
        column.set("catalog", None)
    return cast(exp.Query, sql.op("authored", tree))  # it prints as one


def _bound(text: str, values: Mapping[str, exp.Expr]) -> exp.Expr:
    return Body(text).bound({name: sql.grouped(value) for name, value in values.items()})
