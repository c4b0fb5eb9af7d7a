"""A receipt says how an entity was last published, so that a build can tell what it would undo.

The host keeps it beside the entity, as a view of one row. It is a stored format.
"""

from enum import StrEnum

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column, Published
from bloomery_core.lower.entity.layout import Layout
from bloomery_core.lower.entity.stamps import spec_stamp

SPEC, KEEPS, HAS_LEDGER = "spec_stamp", "keeps", "has_ledger"
_LAST = "last_build"
_TYPES = {SPEC: types.STRING, KEEPS: types.STRING, HAS_LEDGER: types.BOOL}


class Keeps(StrEnum):
    """What an entity publishes beyond what its source holds."""

    NOTHING = "nothing"
    DEPARTED_ROWS = "departed rows"
    OBSERVED_VERSIONS = "observed versions"
    DATED_VERSIONS = "dated versions"


def kept_by(layout: Layout) -> Keeps:
    if layout.entity.history:
        return Keeps.DATED_VERSIONS if layout.is_dated else Keeps.OBSERVED_VERSIONS
    return Keeps.NOTHING if layout.entity.removes_deletes else Keeps.DEPARTED_ROWS


def receipt(layout: Layout) -> exp.Query:
    return sql.select(
        {
            SPEC: sql.cast(spec_stamp(layout.entity), types.STRING),
            KEEPS: sql.cast(str(kept_by(layout)), types.STRING),
            HAS_LEDGER: exp.Boolean(this=layout.has_ledger),
        }
    )


def stored(layout: Layout) -> exp.Table:
    """It has no row where there is no receipt."""
    columns = tuple(Column(*each) for each in _TYPES.items())
    return sql.table(Published(layout.published, columns, is_receipt=True), "receipt")


def last(layout: Layout) -> dict[str, exp.Query]:
    """The CTE that the conditions below read."""
    return {_LAST: sql.select({}, stored(layout), star=True)}


def says(condition: exp.Expr) -> exp.Expr:
    return sql.exists(sql.table(_LAST), condition)


def has_kept(*kinds: Keeps) -> exp.Expr:
    return says(sql.is_in(sql.column(KEEPS), map(str, kinds)))


def is_edited(layout: Layout) -> exp.Expr:
    return says(sql.binary(exp.NEQ, sql.column(SPEC), spec_stamp(layout.entity)))
