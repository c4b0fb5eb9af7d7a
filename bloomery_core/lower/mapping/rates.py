"""Exchange rates, arranged so that a lookup finds one rate or none, and never repeats a row."""

from collections.abc import Sequence
from datetime import datetime

from sqlglot import exp

from bloomery_core.base.types import INT, STRING, TIMESTAMP, DecimalType
from bloomery_core.ir.terms import Call, Read, SourcePath
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.mapping.layers import Layers, Rows
from bloomery_core.lower.mapping.source_row import SourceRow

_RATE = DecimalType(32, 18)
_PAIR = ("from_currency", "to_currency")


class Rates:
    def __init__(self, context: Context, prefix: str) -> None:
        self._context, self._prefix = context, f"{prefix}fx_"
        self._lookups = 0

    def looked_up(self, layers: Layers, call: Call, args: Sequence[exp.Expr]) -> exp.Expr:
        """The rate from one currency to another at a time; 1 if they are the same."""
        self._lookups += 1
        alias = f"fx_{self._lookups}"
        source, target, moment = args
        names = {name: layers.private(f"fx_{name}") for name in (*_PAIR, "since", "until", "rate")}
        periods = sql.select({names[n]: sql.column(n) for n in names}, f"{self._prefix}periods")

        def period(name: str) -> exp.Expr:
            return sql.column(names[name], alias)

        moment = sql.cast(moment, TIMESTAMP)
        applies = [
            sql.eq(period("from_currency"), source),
            sql.eq(period("to_currency"), target),
            sql.binary(exp.LTE, period("since"), moment),
            sql.binary(exp.GT, period("until"), moment.copy()),
        ]
        rate = sql.case((sql.eq(source.copy(), target.copy()), 1), otherwise=period("rate"))
        join = sql.join(sql.derived(periods, alias), sql.all_of(applies))
        return layers.add(layers.private("rate"), sql.cast(rate, call.type), join)

    def ctes(self) -> dict[str, exp.Query]:
        """Each rate adds itself when it starts and takes itself back when it ends. Where the
        running count is one, the running sum is the rate; elsewhere it is missing or ambiguous.
        """
        if not self._lookups:
            return {}
        prefix = self._prefix
        ctes = self._declared()
        starts = {"since": sql.column("valid_from"), "rate": sql.column("rate")}
        ends = {"since": sql.column("valid_to"), "rate": exp.Neg(this=sql.column("rate"))}
        ctes[f"{prefix}changes"] = sql.union_all(
            [
                sql.select(
                    {**sql.columns(_PAIR), **change, "rates": sql.literal(step, INT)},
                    f"{prefix}declared",
                    where=sql.not_null(change["since"].copy()),
                )
                for change, step in ((starts, 1), (ends, -1))
            ]
        )

        def in_time(function: exp.Expr) -> exp.Expr:
            order = [sql.op("ascending", sql.column("since"), operands=[TIMESTAMP])]
            return sql.over(function, sql.columns(_PAIR).values(), order)

        def running(name: str) -> exp.Expr:
            return in_time(exp.Sum(this=exp.Sum(this=sql.column(name))))

        following = in_time(exp.Lead(this=sql.column("since")))
        ctes[f"{prefix}periods"] = sql.select(
            {
                **sql.columns((*_PAIR, "since")),
                "until": sql.coalesce(following, sql.literal(datetime.max, TIMESTAMP)),
                "rate": sql.when(sql.eq(running("rates"), 1), running("rate")),
            },
            f"{prefix}changes",
            group_by=sql.columns((*_PAIR, "since")).values(),
        )
        return ctes

    def _declared(self) -> dict[str, exp.Query]:
        table = self._context.ir.fx_rates
        assert table is not None
        layers = Layers(self._prefix, "rows")
        source = self._context.supplied(table.relation)
        rows = Rows(source, self._context.capitals(source))
        row = SourceRow(layers, rows)
        kinds = {"rate": _RATE, "valid_from": TIMESTAMP, "valid_to": TIMESTAMP}
        read = {
            name: row.read(Read(SourcePath(getattr(table, name).lower()), kinds.get(name, STRING)))
            for name in (*_PAIR, *kinds)
        }
        values = {name: found.value for name, found in read.items()}
        is_open = sql.negate(sql.coalesce(sql.any_of(read["valid_to"].failures), exp.false()))
        has_length = sql.binary(exp.LT, values["valid_from"].copy(), values["valid_to"].copy())
        usable = [
            sql.not_null(values["rate"].copy()),
            sql.not_null(values["valid_from"].copy()),
            sql.coalesce(has_length, is_open),
        ]
        ctes = layers.ctes(rows)
        declared = sql.select(values, next(reversed(ctes)), where=sql.all_of(usable))
        return {**ctes, f"{self._prefix}declared": declared.distinct(copy=False)}
