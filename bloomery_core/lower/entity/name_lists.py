"""Lists of names inside helper tables: text with commas, or NULL for none.

Text sorts, groups and stores at a fraction of an array's cost, and most rows break no rule.
"""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.lower import sql

_MOST_ARGUMENTS = 90  # PostgreSQL takes 100


def names_of(found: Iterable[tuple[str, exp.Expr]], *, is_hot: bool = True) -> exp.Expr:
    """The names whose condition holds, sorted. If it `is_hot`, longer SQL may make it faster."""
    pairs = sorted(found, key=lambda pair: pair[0])
    return list_of([(holds, name) for name, holds in pairs], is_hot=is_hot)


def list_of(pairs: Sequence[tuple[exp.Expr, sql.Operand]], *, is_hot: bool) -> exp.Expr:
    """The texts whose condition holds, in the order given."""
    names = [sql.when(holds, name) for holds, name in pairs]
    if 1 < len(names) <= _MOST_ARGUMENTS and all(is_cheap(holds) for holds, _ in pairs):
        marked = map(sql.only_for, (holds for holds, _ in pairs), names)
        return sql.op("marked_names" if is_hot else "concat_names", *marked)
    return joined(names)


def is_cheap(condition: exp.Expr) -> bool:
    """Whether it is short, and costs next to nothing to test twice."""
    tested = condition.this if type(condition) is exp.Is else condition
    return type(tested) in (exp.Column, sql.Reading)


def joined(lists: Sequence[exp.Expr]) -> exp.Expr:
    if len(lists) > _MOST_ARGUMENTS:
        half = len(lists) // 2
        lists = [joined(lists[:half]), joined(lists[half:])]
    if len(lists) > 1:
        return sql.op("concat_names", *lists)
    return sql.cast(lists[0] if lists else exp.Null(), types.STRING)


def has_name(column: str, name: exp.Expr | str) -> exp.Expr:
    wanted = _text(f",{name},") if isinstance(name, str) else sql.op("concat", ",", name, ",")
    return _holds(column, wanted)


def has_name_ending(column: str, ending: str) -> exp.Expr:
    return _holds(column, _text(f"{ending},"))


def renamed(column: str, old: str, new: str) -> exp.Expr:
    """For a list that is only ever searched: it gains commas at its ends."""
    return exp.Anonymous(
        this="REPLACE", expressions=[_fenced(column), _text(f",{old},"), _text(f",{new},")]
    )


def as_array(column: str, *, is_sorted: bool = True) -> exp.Expr:
    """What users see: a sorted array, never NULL."""
    names = sql.op("split_names", sql.column(column))
    return sql.coalesce(names if is_sorted else sql.op("sorted_names", names), sql.op("name_list"))


def orderable(names: exp.Expr) -> exp.Expr:
    """Of the array that users see, which not every engine can compare."""
    return sql.op("orderable_names", names)


def _holds(column: str, text: exp.Expr) -> exp.Expr:
    return sql.binary(exp.GT, exp.Anonymous(this="STRPOS", expressions=[_fenced(column), text]), 0)


def _fenced(column: str) -> exp.Expr:
    return sql.op("concat", ",", sql.column(column), ",")


def _text(text: str) -> exp.Expr:
    return sql.literal(text, types.STRING)
