"""A `summarize` step: a CTE with a row for each base row that has children."""

from functools import cached_property, partial

from sqlglot import exp

from bloomery_core.base.naming import cut_name
from bloomery_core.ir import aggregates
from bloomery_core.ir.marts import Aggregate, Mart, MartColumn
from bloomery_core.ir.terms import Ref, Term
from bloomery_core.lower import sql
from bloomery_core.lower.aggregates import expanded, hoisted
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.layout import is_current
from bloomery_core.lower.joins import is_one, join_value, to_parent
from bloomery_core.lower.terms import inline
from bloomery_core.typecheck.aggregates import aggregate
from bloomery_core.typecheck.summaries import summarized

_CHILD = "child"
_PICKING = ("min", "max", "first", "last")


class SummaryRows:
    def __init__(self, context: Context, mart: Mart, number: int, name: str) -> None:
        self.context, self.summary, self.name = context, mart.summaries[number], name
        self._origins = {
            column.name: column.origin
            for column in mart.columns
            if isinstance(column.origin, Aggregate) and column.origin.summary == number
        }
        self._parents = {
            step.relationship.name: f"related_{position}"
            for position, step in enumerate(self.summary.parents, 1)
        }

    @property
    def keys(self) -> dict[str, str]:
        """Each of the CTE's columns that join it to the base, with the base's field."""
        on = self.summary.path[-1].on
        return {f"_quality_key_{n}": parent for n, (_, parent) in enumerate(on, 1)}

    def value(self, column: MartColumn) -> exp.Expr:
        """In the mart's row, which may have no children."""
        origin, of_summary = self._origins[column.name], partial(sql.column, of=self.name)
        value = inline(self._parts[column.name][1], of_summary)
        is_count = origin.agg.startswith("count")
        if is_count and not (origin.default and origin.default.value):
            return sql.coalesce(value, 0)
        if not origin.default:
            # Each engine has its own idea of the type of a literal, or of a computed number.
            is_typed = isinstance(origin.value, Ref) or origin.agg not in _PICKING
            return value if is_typed else sql.cast(value, column.type)
        default = inline(origin.default)
        if origin.agg in ("first", "last"):  # a child's own NULL stays
            is_found = sql.binary(exp.GT, of_summary(_counted(column.name)), 0)
            return sql.cast(sql.case((is_found, value), otherwise=default), column.type)
        value = sql.op("nullif", value, 0) if is_count else value
        return sql.cast(sql.coalesce(value, default), column.type)

    def query(self) -> exp.Query:
        path, context = self.summary.path, self.context
        aliases = [_CHILD, *(f"parent_{level}" for level in range(1, len(path)))]
        tables = [sql.table(context.silver(s.child), a) for s, a in zip(path, aliases, strict=True)]
        joins = [
            sql.join(table, to_parent(step.relationship, step.on, below, above), side=None)
            for table, step, below, above in zip(
                tables[1:], path, aliases, aliases[1:], strict=False
            )
        ]
        for step in self.summary.parents:
            alias = self._parents[step.relationship.name]
            on = [to_parent(step.relationship, step.on, _CHILD, alias)]
            on += is_one(context, step.parent, step.on, alias)
            on += [is_current(alias)] if context.ir.entity_named[step.parent].history else []
            joins.append(sql.join(sql.table(context.silver(step.parent), alias), sql.all_of(on)))
        counted = [
            is_current(alias)
            for step, alias in zip(path, aliases, strict=True)
            if context.ir.entity_named[step.child].history
        ]
        for step, above in zip(path, aliases[1:], strict=False):
            counted += is_one(context, step.parent, step.on, above)
        keys = [join_value(path[-1].relationship, *pair, aliases[-1]) for pair in path[-1].on]
        values = {name: key.copy() for name, key in zip(self.keys, keys, strict=True)}
        for totals, _ in self._parts.values():
            values |= {name: inline(total, self._field) for name, total in totals.items()}
        where = sql.all_of(counted) if counted else None
        return sql.select(values, tables[0], joins=joins, where=where, group_by=keys)

    def _field(self, name: str) -> exp.Expr:
        relationship, _, field = name.rpartition(".")
        return sql.column(field, self._parents.get(relationship, _CHILD))

    @cached_property
    def _parts(self) -> dict[str, tuple[dict[str, Term], Term]]:
        """For each column: the aggregates that the CTE computes, and its value from those."""
        child, parts = self.context.ir.entity_named[self.summary.path[0].child], {}
        for name, origin in self._origins.items():
            total = summarized(origin, child, self.summary.at)
            totals: dict[str, Term] = {name: total}
            value: Term = Ref(name, total.type)
            if expanded(total):
                totals, [value] = hoisted([total], _part(name), aggregates.Aggregate)
            if origin.default and origin.agg in ("first", "last"):
                totals[_counted(name)] = aggregate("count", [], total.at, where=origin.where)
            parts[name] = totals, value
        return parts


def _part(column: str) -> str:
    return cut_name(f"_quality_{column}", "_part_00").removesuffix("00")


def _counted(column: str) -> str:
    return cut_name(f"_quality_{column}", "_rows")
