"""Statements that change a relation in place. Trino allows no alias on their target."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Own, Relation


def delete(relation: Own, where: exp.Expr) -> exp.Expr:
    return exp.Delete(this=sql.table(relation), where=exp.Where(this=where))


def update(relation: Own, values: Mapping[str, exp.Expr], where: exp.Expr) -> exp.Expr:
    return exp.Update(
        this=sql.table(relation), expressions=_assignments(values), where=exp.Where(this=where)
    )


def merge(relation: Relation, key: Sequence[str], query: exp.Query) -> exp.Expr:
    """Upsert the rows of `query`, in one step on every engine."""
    names = [column.name for column in relation.columns]
    replace = exp.Update(expressions=_assignments(sql.columns(names, "incoming")))
    insert = exp.Insert(
        this=exp.Tuple(expressions=[*sql.columns(names).values()]),
        expression=exp.Tuple(expressions=[*sql.columns(names, "incoming").values()]),
    )
    return exp.Merge(
        this=sql.table(relation.name, "existing"),
        using=sql.derived(query, "incoming"),
        on=sql.same(key, "existing", "incoming"),
        whens=exp.Whens(
            expressions=[exp.When(matched=True, then=replace), exp.When(matched=False, then=insert)]
        ),
    )


def delete_missing(relation: Own, key: Sequence[str], wanted: exp.Query) -> exp.Expr:
    """Delete the rows whose key `wanted` does not give."""
    missing = sql.select(
        sql.columns(key, "existing"),
        sql.table(relation, "existing"),
        joins=[sql.join(sql.derived(wanted, "wanted"), sql.same(key, "wanted", "existing"))],
        where=sql.is_null(sql.column(key[0], "wanted")),
    )
    return delete(relation, sql.is_among(sql.columns(key).values(), missing))


def _assignments(values: Mapping[str, exp.Expr]) -> list[exp.Expr]:
    return [exp.EQ(this=sql.column(name), expression=value) for name, value in values.items()]
