"""Joins along a relationship, from a row to its one parent."""

from collections.abc import Iterable

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import Relationship
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.layout import Layout
from bloomery_core.lower.scalars import bucket


def join_value(
    link: Relationship, ours: str, theirs: str, alias: str | exp.Expr, zone: str | None = None
) -> exp.Expr:
    """The field `ours`, as the parent's `theirs` must equal it. A date stands for its whole day.

    `alias` names the table that has the field, or is the field's value itself.
    """
    value = sql.column(ours, alias) if isinstance(alias, str) else alias
    return bucket(value, types.TIMESTAMP, "day", zone) if (ours, theirs) in link.by_day else value


def to_parent(
    link: Relationship, on: Iterable[tuple[str, str]], child: str, parent: str
) -> exp.Expr:
    """The join condition for pairs of a field of the alias `child` and one of `parent`."""
    return sql.all_of(
        sql.eq(join_value(link, ours, theirs, child), sql.column(theirs, parent))
        for ours, theirs in on
    )


def is_one(
    context: Context, entity: str, on: Iterable[tuple[str, str]], alias: str
) -> list[exp.Expr]:
    """Orphans on the to-one side of a join all have one value, so they must match nothing."""
    layout = Layout(context, context.ir.entity_named[entity])
    return layout.known_members((theirs for _, theirs in on), alias)
