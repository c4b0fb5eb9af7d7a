"""A mart's query: its base, joined to one row of each hop and of each summary."""

from collections.abc import Mapping

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.naming import unused
from bloomery_core.ir.dimensions import join_zones
from bloomery_core.ir.marts import Aggregate, Bucket, Flattened, Hop, Mart, MartColumn
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.terms import Ref, Term, names_in
from bloomery_core.lower import sql
from bloomery_core.lower.aggregates import hoisted
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.calendar import period_start
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.layout import OK, VALID_FROM, VALID_TO, is_current
from bloomery_core.lower.joins import is_one, join_value
from bloomery_core.lower.summaries import SummaryRows
from bloomery_core.lower.terms import inline


class Flattening:
    def __init__(self, context: Context, mart: Mart, source: Own | None = None) -> None:
        self.context, self.mart = context, mart
        below = mart.stacked_on
        self.source = source or (context.mart(below) if below else context.silver(mart.base))
        self._taken: set[str] = set()
        self.base = self._alias(mart.stacked_on or mart.base)
        self.aliases = {hop.prefix: self._alias(hop.prefix) for hop in mart.own_hops}
        self.summaries = {
            number: SummaryRows(context, mart, number, self._alias(f"{each.path[0].child}_summary"))
            for number, each in mart.own_summaries.items()
        }

    def summary_ctes(self) -> dict[str, exp.Query]:
        return {each.name: each.query() for each in self.summaries.values()}

    def query(self) -> exp.Query:
        return self.rows(self.summary_ctes())

    def rows(
        self,
        ctes: Mapping[str, exp.Query],
        base: exp.Query | None = None,
        parents: Mapping[str, exp.Query] = {},
        extra: Mapping[str, exp.Expr] = {},
    ) -> exp.Query:
        """After `ctes`. A query may stand in for the base's table, or by prefix for a parent's."""
        mart = self.mart
        flattened = (each for each in mart.readable.values() if each.name not in mart.computed)
        values = {each.name: self._value(each) for each in flattened}
        if not mart.computed:
            values = {name: values[name] for name in mart.column_named}
        rows = sql.select(
            {**values, **extra},
            sql.derived(base, self.base) if base else sql.table(self.source, self.base),
            joins=[
                *map(self._summary_join, self.summaries.values()),
                *(self._join(hop, parents.get(hop.prefix)) for hop in mart.own_hops),
            ],
            where=self._filter(),
        )
        if not mart.computed:
            return sql.with_ctes(ctes, rows)
        return self._computed(
            sql.Pipeline({**ctes, "flattened": rows}), [*mart.column_named, *extra]
        )

    def _alias(self, name: str) -> str:
        self._taken.add((alias := unused(name, self._taken)).lower())
        return alias

    def _filter(self) -> exp.Expr | None:
        mart = self.mart
        conditions = [is_current(self.base)] if mart.reads_current and not mart.below else []
        if mart.where:
            conditions.append(
                inline(mart.where.condition, lambda name: self._value(mart.readable[name]))
            )
        return sql.all_of(conditions) if conditions else None

    def _computed(self, pipeline: sql.Pipeline, shown: list[str]) -> exp.Query:
        """A column that reads another is computed one CTE after it."""
        depths: dict[str, int] = {}
        layers: dict[int, dict[str, Term]] = {}
        for name, origin in self.mart.computed.items():
            depths[name] = 1 + max((depths.get(n, 0) for n in names_in(origin.value)), default=0)
            layers.setdefault(depths[name], {})[name] = origin.value
        for depth, layer in sorted(layers.items()):
            windows, terms = hoisted([*layer.values()], f"_quality_window_{depth}_")
            pipeline.extend(f"windowed_{depth}", {name: inline(w) for name, w in windows.items()})
            values = {name: _typed(term) for name, term in zip(layer, terms, strict=True)}
            if depth < len(layers):
                pipeline.extend(f"computed_{depth}", values)
        return pipeline.finish(sql.columns(shown) | values)

    def _field(self, prefix: str, field: str) -> exp.Expr:
        if prefix in self.aliases:
            return sql.column(field, self.aliases[prefix])
        kept = self.mart.below and self.mart.below.column_of(prefix, field)
        return sql.column(kept.name if kept else field, self.base)

    def _value(self, column: MartColumn) -> exp.Expr:
        if column.inherited:
            return sql.column(column.inherited, self.base)
        match column.origin:
            case Flattened(prefix, _, field):
                return self._field(prefix, field)
            case Bucket(of, _, grain, zone, calendar):
                source = self.mart.column_named[of]
                return period_start(self._value(source), grain, calendar, source.type, zone)
            case Aggregate(summary):
                return self.summaries[summary].value(column)
        base = self.context.ir.entity_named[self.mart.base]
        rules = (rule for mapping in base.mappings for rule in mapping.rules)
        if base.step and all(rule.disposition != Disposition.FLAG for rule in rules):
            return exp.false()
        return sql.negate(sql.column(OK, self.base))

    def _join(self, hop: Hop, rows: exp.Query | None) -> exp.Join:
        alias = self.aliases[hop.prefix]
        conditions = []
        for ours, theirs in hop.on:
            zone = next(iter(join_zones(self.mart, hop, ours)), None)
            value = join_value(hop.relationship, ours, theirs, self._field(hop.origin, ours), zone)
            conditions.append(sql.eq(value, sql.column(theirs, alias)))
        conditions += is_one(self.context, hop.entity, hop.on, alias)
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
        table = sql.table(self.context.silver(hop.entity), alias)
        return sql.join(sql.derived(rows, alias) if rows else table, sql.all_of(conditions))

    def _summary_join(self, rows: SummaryRows) -> exp.Join:
        pairs = ((field, key) for key, field in rows.keys.items())
        on = [sql.matching(pairs, self.base, rows.name)]
        on += is_one(self.context, self.mart.base, rows.summary.path[-1].on, self.base)
        return sql.join(sql.table(rows.name), sql.all_of(on))


def _typed(term: Term) -> exp.Expr:
    """Each engine has its own idea of the type of a literal, or of a computed number."""
    is_exact = isinstance(term, Ref) and not term.name.startswith("_quality_window")
    is_settled = is_exact or term.type in (types.VARIANT, types.BOOL)
    return inline(term) if is_settled else sql.cast(inline(term), term.type)
