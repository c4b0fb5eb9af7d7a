"""A mart's query: its base, joined to one row of each hop and of each summary."""

from collections.abc import Sequence
from functools import partial

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.marts import Aggregate, Bucket, Flattened, Hop, Mart, MartColumn
from bloomery_core.ir.node import Disposition
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.layout import OK, VALID_FROM, VALID_TO, Layout, is_current
from bloomery_core.lower.terms import aggregate, bucket, inline


class Flattening:
    def __init__(self, context: Context, mart: Mart) -> None:
        self.context, self.mart = context, mart
        self.aliases = {"": sql.short_name(mart.base)}
        for hop in mart.hops:
            self.aliases[hop.prefix] = self._unused(hop.prefix)
        self.summaries: list[str] = []
        for number, summary in enumerate(mart.summaries):
            self.summaries.append(self._unused(f"{summary.path[0].child}_summary"))
            self.aliases[f"summary {number}"] = self.summaries[-1]

    def query(self) -> exp.Query:
        mart, base = self.mart, self.aliases[""]
        ctes = {name: self._summary(number) for number, name in enumerate(self.summaries)}
        joins = map(self._summary_join, range(len(self.summaries)))
        rows = sql.select(
            {column.name: self._value(column) for column in mart.columns},
            sql.table(self.context.silver(mart.base), base),
            joins=[*joins, *map(self._join, mart.hops)],
            where=is_current(base) if mart.reads_current else None,
        )
        return sql.with_ctes(ctes, rows)

    def _unused(self, alias: str) -> str:
        taken = {name.lower() for name in self.aliases.values()}
        while sql.short_name(alias).lower() in taken:
            alias += "_"
        return sql.short_name(alias)

    def _value(self, column: MartColumn) -> exp.Expr:
        match column.origin:
            case Flattened(prefix, _, field):
                return sql.column(field, self.aliases[prefix])
            case Bucket(of, _, grain, zone):
                source = self.mart.column_named[of]
                return bucket(self._value(source), source.type, grain, zone)
            case Aggregate(summary, agg):
                value = sql.column(column.name, self.summaries[summary])
                return sql.coalesce(value, 0) if agg.startswith("count") else value
        base = self.context.ir.entity_named[self.mart.base]
        rules = (rule for mapping in base.mappings for rule in mapping.rules)
        if base.step and all(rule.disposition != Disposition.FLAG for rule in rules):
            return exp.false()
        return sql.negate(sql.column(OK, self.aliases[""]))

    def _join(self, hop: Hop) -> exp.Join:
        alias = self.aliases[hop.prefix]
        conditions = [sql.matching(hop.on, self.aliases[hop.origin], alias)]
        conditions += self._is_one(hop.entity, hop.on, alias)
        if hop.as_of:
            anchor = self.mart.column_named[hop.as_of]
            moment = self._value(anchor)
            if anchor.type != types.TIMESTAMP:
                moment = sql.cast(moment, types.TIMESTAMP)
            is_unended = sql.binary(exp.LT, moment.copy(), sql.column(VALID_TO, alias))
            conditions += [
                sql.binary(exp.GTE, moment, sql.column(VALID_FROM, alias)),
                sql.any_of([is_current(alias), is_unended]),
            ]
        elif hop.reads_current:
            conditions.append(is_current(alias))
        return sql.join(sql.table(self.context.silver(hop.entity), alias), sql.all_of(conditions))

    def _is_one(self, entity: str, on: Sequence[tuple[str, str]], alias: str) -> list[exp.Expr]:
        """Orphans on the to-one side of a join all have one value, so they must match nothing."""
        layout = Layout(self.context, self.context.ir.entity_named[entity])
        return layout.known_members((theirs for _, theirs in on), alias)

    def _summary_join(self, number: int) -> exp.Join:
        base, name = self.aliases[""], self.summaries[number]
        is_one = self._is_one(self.mart.base, self.mart.summaries[number].path[-1].on, base)
        on = [sql.matching(self._summary_keys(number), base, name), *is_one]
        return sql.join(sql.table(name), sql.all_of(on))

    def _summary_keys(self, number: int) -> list[tuple[str, str]]:
        on = self.mart.summaries[number].path[-1].on
        return [(parent, f"_quality_key_{n}") for n, (_, parent) in enumerate(on, 1)]

    def _summary(self, number: int) -> exp.Query:
        path, context = self.mart.summaries[number].path, self.context
        aliases = ["child", *(f"parent_{level}" for level in range(1, len(path)))]
        tables = [sql.table(context.silver(s.child), a) for s, a in zip(path, aliases, strict=True)]
        joins = [
            sql.join(table, sql.matching(step.on, below, above), side=None)
            for table, step, below, above in zip(
                tables[1:], path, aliases, aliases[1:], strict=False
            )
        ]
        counted = [
            is_current(alias)
            for step, alias in zip(path, aliases, strict=True)
            if context.ir.entity_named[step.child].history
        ]
        for step, above in zip(path, aliases[1:], strict=False):
            counted += self._is_one(step.parent, step.on, above)
        keys = [sql.column(ours, aliases[-1]) for ours, _ in path[-1].on]
        values = {
            name: key.copy()
            for (_, name), key in zip(self._summary_keys(number), keys, strict=True)
        }
        for column in self.mart.columns:
            if isinstance(column.origin, Aggregate) and column.origin.summary == number:
                values[column.name] = _aggregated(column.origin)
        where = sql.all_of(counted) if counted else None
        return sql.select(values, tables[0], joins=joins, where=where, group_by=keys)


def _aggregated(origin: Aggregate) -> exp.Expr:
    of_child = partial(sql.column, of="child")
    value = inline(origin.value, of_child)
    if origin.where:
        value = sql.when(inline(origin.where, of_child), value)
    return aggregate(origin.agg, value, origin.value.type)
