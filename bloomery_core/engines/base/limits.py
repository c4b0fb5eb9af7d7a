"""Refuses a table that an engine could not build, before the engine is asked."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace

from sqlglot import exp

from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.marts import Mart
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.blueprint import Relation, find_all
from bloomery_core.lower.context import Context

_NARROW = 60
"""A table of so few columns is not worth measuring."""
_BYTES = {"bool": 1, "date": 4, "string": 2, "variant": 2}
"""The least that a short value takes in a row. Those of other types take 8."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """None is no limit."""

    select_columns: int | None = None
    expression_columns: int | None = None
    """The columns that one expression may read."""
    row_bytes: int | None = None
    system_columns: tuple[str, ...] = ()
    correlates_in_joins: bool = True
    """Whether the condition of an outer join may hold a correlated subquery."""
    has_recursion: bool = True
    of_parts: Callable[[object], Iterable[UnsupportedByTarget]] | None = None
    """What the engine refuses of one part of the IR, such as a call. It is asked of each."""

    def refusals(self, ir: ProjectIR, engine: str) -> Iterator[UnsupportedByTarget]:
        for step in (each for each in ir.steps if each.dialect not in (None, engine)):
            yield UnsupportedByTarget(
                f"the model '{step.ref}' is written for {step.dialect}, and this is {engine}",
                at=step.dialect_at,
                hint=f"rewrite it in portable SQL, or for `dialect = {engine}`",
            )
        queries = (each.query for each in ir.steps if each.query and not self.correlates_in_joins)
        for at in (at for query in queries for at in query.correlated_joins):
            yield UnsupportedByTarget(
                f"{engine} takes no correlated subquery in the condition of an outer join",
                at=at,
                hint="pick that table's rows in a CTE, with QUALIFY, and join the CTE",
            )
        queries = (each.query for each in ir.steps if each.query and not self.has_recursion)
        for at in (at for query in queries for at in query.recursions):
            yield UnsupportedByTarget(
                f"{engine} has no recursive CTEs",
                at=at,
                hint="join the table to itself once for each level, or write a Python step",
            )
        if self.of_parts:
            found = (each for part in _parts(ir) for each in self.of_parts(part))
            yield from {(each.message, each.at): each for each in found}.values()
        if replace(self, of_parts=None) == Limits():
            return
        context = Context(ir, DefaultNaming())
        tables: list[Entity | Mart] = [*context.entities, *ir.marts]
        for table in tables:
            columns = table.fields if isinstance(table, Entity) else table.columns
            for column in (each for each in columns if each.name in self.system_columns):
                message = f"{engine} keeps the column name '{column.name}' for itself"
                yield UnsupportedByTarget(message, at=column.at, hint="rename it")
            if len(columns) > _NARROW and (excess := self._excess(_relations(context, table))):
                what, needed, limit = excess
                yield UnsupportedByTarget(
                    f"'{table.name}' is too wide for {engine}: its {len(columns):,} columns take "
                    f"{needed:,} {what}, and the limit is {limit:,}",
                    at=table.at,
                    hint=f"keep about {len(columns) * limit // needed // 10 * 10:,} of them, and "
                    "move the others to a second table with the same key",
                )

    def _excess(self, relations: Iterable[Relation]) -> tuple[str, int, int] | None:
        """The limit that is passed by the most."""
        needs = [
            (what, measure(relation), limit)
            for relation in relations
            for what, measure, limit in (
                ("values in one SELECT", _widest_select, self.select_columns),
                ("values in one expression", _widest_expression, self.expression_columns),
                ("bytes in a row", _row_bytes, self.row_bytes),
            )
            if limit
        ]
        passed = (need for need in needs if need[1] > need[2])
        return max(passed, key=lambda need: need[1] / need[2], default=None)


def _parts(ir: ProjectIR) -> Iterator[object]:
    pending: list[object] = [ir]
    entered = set[int]()
    for part in pending:
        if isinstance(part, tuple):
            pending += part
        elif is_dataclass(part) and id(part) not in entered:
            entered.add(id(part))
            pending += (getattr(part, each.name) for each in fields(part) if each.compare)
            yield part


def _relations(context: Context, table: Entity | Mart) -> Iterable[Relation]:
    # Imported late: a planner has a dialect too, and never lowers a table.
    from bloomery_core.lower.entity.layout import Layout
    from bloomery_core.lower.entity.relations import lower_entity
    from bloomery_core.lower.marts import lower_mart

    if isinstance(table, Mart):
        return lower_mart(context, table)
    return () if table.step else lower_entity(Layout(context.around(table), table)).relations


def _widest_select(relation: Relation) -> int:
    widths: dict[str, int] = {}

    def width(query: exp.Expr) -> int:
        if isinstance(query, exp.SetOperation):
            return width(query.left)
        source = query.args.get("from_")
        starred = widths.get(source.this.name, 0) if source else 0
        return sum(starred if each.is_star else 1 for each in query.expressions)

    for cte in relation.query.ctes:
        widths[cte.alias] = width(cte.this)
    return max([len(relation.columns), *widths.values()])


def _widest_expression(relation: Relation) -> int:
    values = find_all(exp.Alias, relation.query)
    return max((len({c.name for c in find_all(exp.Column, each)}) for each in values), default=0)


def _row_bytes(relation: Relation) -> int:
    return sum(_BYTES.get(column.type.kind, 8) for column in relation.columns)
