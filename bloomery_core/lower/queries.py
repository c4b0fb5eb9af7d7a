"""A typed query as SQL. It keeps the shape that its author gave it, where every engine can."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.naming import unused
from bloomery_core.ir.aggregates import Aggregate, Ordered, SortKey, Window
from bloomery_core.ir.queries import (
    Body,
    Compound,
    Join,
    Named,
    Periods,
    Query,
    Select,
    Stored,
    Subquery,
    TableColumn,
    Unchecked,
    columns_in,
    implied_by,
)
from bloomery_core.ir.terms import Call, Const, Ref, Term, conjuncts, rewritten, walk
from bloomery_core.lower import aggregates, authored, comparisons, narrow_sums, sql
from bloomery_core.lower.blueprint import Input
from bloomery_core.lower.scalars import in_order
from bloomery_core.lower.terms import inline

_SET_OPERATIONS = {"union": exp.Union, "intersect": exp.Intersect, "except": exp.Except}
_PLAIN = {
    *("and", "or", "not", "is_null", "coalesce", "case", "negate", "cast", "to_float", "concat"),
    *("add", "subtract", "multiply", "date_trunc", "date_part", "date_add", "like", "run_date"),
}
"""Operations that name each operand once on every engine, so that none is put in a lambda."""
_TYPED = ("cast", "rescale", "divide", "date_trunc", "sum_in_parts")
"""Operations whose SQL states the result's type."""


def lower_query(query: Query, inputs: Mapping[str, Input], *, is_private: bool) -> exp.Query:
    lowering = _Lowering(inputs, is_private)
    ctes = []
    for cte in query.ctes:
        names = [name for name, _ in cte.body.columns] if cte.is_recursive else []
        body = lowering.body(cte.body, None, is_recursive=cte.is_recursive)
        ctes.append(exp.CTE(this=body, alias=sql.table_alias(cte.name, names)))
    result = lowering.body(query.body, None)
    if ctes:
        is_recursive = any(each.is_recursive for each in query.ctes)
        result.set("with_", exp.With(expressions=ctes, recursive=is_recursive))
    return result


@dataclass
class _Lowering:
    inputs: Mapping[str, Input]
    is_private: bool
    aliases: set[str] = field(default_factory=set)

    def body(self, body: Body, outer: "_Select | None", *, is_recursive: bool = False) -> exp.Query:
        if isinstance(body, Select):
            return _Select(self, body, outer, is_recursive).query()
        branches = [self.body(each, outer, is_recursive=is_recursive) for each in body.branches]
        if body.operator != "union" or body.is_distinct:
            kind = _SET_OPERATIONS[body.operator]
            return reduce(
                lambda a, b: kind(this=a, expression=b, distinct=body.is_distinct), branches
            )
        if not _is_listed(body):
            return sql.union_all(branches)
        rows = ([each.unalias() for each in branch.expressions] for branch in branches)
        names = [name for name, _ in body.columns]
        return sql.select(sql.columns(names), sql.rows_of(rows, "listed", names))

    def alias(self, name: str) -> str:
        self.aliases.add(found := unused(f"_{name}", self.aliases))
        return found


def _is_listed(body: Compound) -> bool:
    """Whether it is constant rows, as VALUES gives."""
    return all(
        each == Select(columns=each.columns, keys=each.keys, required=each.required)
        and all(isinstance(value, Const) for value in each.values)
        for each in body.branches
    )


class _Select:
    """Engines take no aggregate, window or subquery in a lambda, where some of our functions put
    an operand, and most have no QUALIFY. Those are computed first, in a SELECT underneath."""

    def __init__(
        self, lowering: _Lowering, select: Select, outer: "_Select | None", is_recursive: bool
    ) -> None:
        self.lowering, self.select, self.outer = lowering, select, outer
        self.is_recursive, self.own = is_recursive, {each.alias for each in select.joins}
        lowering.aliases |= self.own
        self.written = {_expanded(value): name for name, value in select.columns}
        self.computed: dict[Term, exp.Expr] = {}
        """What the SELECT underneath gives."""
        self.joins = [each for join in select.joins for each in self._join(join)]
        self.where: list[Term] = [*conjuncts(select.where)] if select.where else []

    def query(self) -> exp.Query:
        select = self.select
        values, order, having, qualify = (
            [_expanded(term) for term in terms if term]
            for terms in (select.values, select.order, [select.having], [select.qualify])
        )
        later, group = [*values, *order, *qualify], select.group
        is_windowed = bool(qualify) or _is_buried(Window, later)
        if group == () and not _outermost(Aggregate, [*later, *having]):
            # Only an aggregate tells an engine that all rows are one group.
            having.append(Call("gte", (_COUNT, Const(0, types.INT)), types.BOOL))
        if group is not None:
            totals = _outermost(Aggregate, [*later, *having])
            self._compute_subqueries([*group, *totals], [*group, *totals])
            if not all(map(_can_be_matched, group)):
                self._wrap("keyed", group, [*group, *totals])
            if is_windowed or _is_buried((Aggregate, Subquery), [*later, *having]):
                self._wrap("grouped", [*group, *totals], [*later, *having], group)
                group, self.where, having = None, having, []
        if group is None:
            self._compute_subqueries(later, later)
        if is_windowed:
            self._wrap("windowed", _outermost(Window, later), later)
            self.where = qualify
        names = (name for name, _ in select.columns)
        result = self._select(
            dict(zip(names, map(self._result, values), strict=True)), group, having
        )
        if select.is_distinct:
            result.set("distinct", exp.Distinct())
        if order:
            result.set("order", exp.Order(expressions=[*map(self.value, order)]))
        if select.limit is not None:
            result.set("limit", exp.Limit(expression=sql.literal(select.limit, types.INT)))
        if select.offset:
            result.set("offset", exp.Offset(expression=sql.literal(select.offset, types.INT)))
        return result

    def value(self, term: Term) -> exp.Expr:
        trees: list[exp.Expr] = []

        def named(part: Term) -> Term | None:
            if (tree := self._leaf(part)) is None:
                return None
            trees.append(tree)
            return Ref(str(len(trees) - 1), part.type)

        return inline(rewritten(term, named), lambda name: trees[int(name)].copy())

    def _leaf(self, term: Term) -> exp.Expr | None:
        match term:
            case _ if self.computed and term in self.computed:
                return self.computed[term]
            case TableColumn() if self.outer and term.table not in self.own:
                return self.outer.value(term)
            case TableColumn():
                return sql.column(term.name, term.table)
            case Subquery():
                return self._subquery(term)
            case Unchecked():
                operands = {f"a{n}": self.value(each) for n, each in enumerate(term.args)}
                return authored.value(term.text, operands, term.at, self.lowering.is_private)
            case Aggregate(op="sum", is_distinct=False, args=(value,)) if self._is_of_columns(
                value
            ):
                return narrow_sums.in_one_scan(term, self.value)
        return None

    def _is_of_columns(self, term: Term) -> bool:
        """Whether this SELECT computes all of it, so that it may be spelt again in another way."""
        calls = (each for each in walk(term) if not isinstance(each, Const | TableColumn))
        return not any(isinstance(e, Subquery | Unchecked) or e in self.computed for e in calls)

    def _subquery(self, term: Subquery) -> exp.Expr:
        rows = self.lowering.body(term.body, self)
        if term.comparison is None:
            return exp.Exists(this=rows) if term.op == "exists" else sql.scalar(rows)
        value = self.value(term.args[0])
        if (term.comparison, term.op) == ("eq", "any"):
            return sql.is_among([value], rows)
        if term.comparison not in ("eq", "ne"):
            value = in_order(value, term.args[0].type)
        others = (exp.Any if term.op == "any" else exp.All)(this=rows)
        return sql.binary(comparisons.OPERATORS[term.comparison][0], value, others)

    def _result(self, term: Term) -> exp.Expr:
        """PostgreSQL needs one collation in all rounds of a recursion."""
        value = self._typed(term)
        is_carried = self.is_recursive and term.type == types.STRING
        return sql.op("uncollated", value) if is_carried else value

    def _typed(self, term: Term) -> exp.Expr:
        """Each engine has its own idea of a computed value's type."""
        value = self.value(term)
        is_cast = isinstance(value, sql.Op) and value.args["result"] == term.type
        is_cast = is_cast and value.name in _TYPED
        if is_cast or isinstance(value, exp.Count) or term.type == types.UNKNOWN:
            return value
        is_loose = isinstance(term, Const) or isinstance(term.type, types.NUMERIC + types.TEMPORAL)
        is_loose = is_loose or (self.is_recursive and term.type == types.STRING)
        is_copy = isinstance(value, exp.Column)
        return sql.cast(value, term.type) if is_loose and not is_copy else value

    def _select(
        self,
        values: Mapping[str, exp.Expr],
        group: Sequence[Term] | None = None,
        having: Sequence[Term] = (),
    ) -> exp.Select:
        first, *joins = self.joins or [exp.Join()]
        if not any(each.args.get("on") for each in joins):
            # PostgreSQL plans a list of tables as a whole, and only eight JOINs at a time.
            joins = [exp.Join(this=each.this) for each in joins]
        return sql.select(
            values,
            first.this,
            joins=joins,
            where=sql.all_of(map(self.value, self.where)) if self.where else None,
            group_by=map(self.value, group or ()),
            having=sql.all_of(map(self.value, having)) if having else None,
        )

    def _compute_subqueries(self, terms: Sequence[Term], needed: Sequence[Term]) -> None:
        waiting = [each for each in self.where if _is_buried(Subquery, [each], self.computed)]
        if waiting or _is_buried(Subquery, terms, self.computed):
            self.where = [each for each in self.where if each not in waiting]
            subqueries = _outermost(Subquery, [*waiting, *terms], self._is_of_one_row)
            self._wrap("looked_up", subqueries, [*waiting, *needed])
            self.where = waiting

    def _is_of_one_row(self, term: Term) -> bool:
        return all(each in self.computed for each in _outermost(Ordered, [term]))

    def _wrap(
        self,
        name: str,
        computed: Collection[Term],
        needed: Iterable[Term],
        group: Sequence[Term] | None = None,
    ) -> None:
        """Ends this SELECT with what the `needed` terms read, and starts another over it."""
        names: dict[Term, str] = {}

        def named(part: Term) -> Term | None:
            is_own = isinstance(part, TableColumn) and part.table in self.own
            if not (is_own or part in computed or part in self.computed):
                return None
            if part not in names:
                word = part.name if isinstance(part, Ref) else getattr(part, "op", "constant")
                word = self.written.get(part, word)
                names[part] = unused(word, {each.lower() for each in names.values()})
            return part

        for term in needed:
            rewritten(term, named)
        values = {each: self._typed(term) for term, each in names.items()}
        inner = self._select(values or {"found": sql.literal(1, types.INT)}, group)
        alias = self.lowering.alias(name)
        self.joins, self.where = [exp.Join(this=sql.derived(inner, alias))], []
        self.computed = {term: sql.column(each, alias) for term, each in names.items()}

    def _join(self, join: Join) -> Iterator[exp.Join]:
        *before, source = self._tables(join)
        yield from (exp.Join(this=each, kind="CROSS") for each in before)
        if join.on is None:
            yield exp.Join(this=source, kind="CROSS")
            return
        on = [self.value(join.on)]
        if join.side == "full" and not _has_equality(join):
            # PostgreSQL can only hash a full join, so it gets an equality that is always true.
            sides = {each.table == join.alias: each for each in columns_in(join.on)}.values()
            zeros = [sql.case((sql.is_null(self.value(each)), 0), otherwise=0) for each in sides]
            on += [sql.eq(*zeros)] if zeros[1:] else []
        yield sql.join(source, sql.all_of(on), None if join.side == "inner" else join.side.upper())

    def _tables(self, join: Join) -> list[exp.Expr]:
        match rows := join.rows:
            case Stored(name):
                return [sql.table(self.lowering.inputs[name], join.alias)]
            case Named(name):
                return [sql.table(name, None if name == join.alias else join.alias)]
            case Periods():
                tables = self._periods(rows, join.alias)
                if join.lateral:
                    return tables
                # Not every engine can join an UNNEST on a condition.
                joins = [exp.Join(this=each, kind="CROSS") for each in tables[1:]]
                starts = sql.select(sql.columns([rows.column], join.alias), tables[0], joins=joins)
                return [sql.derived(starts, join.alias)]
        derived = sql.derived(self.lowering.body(rows, self), join.alias)
        return [exp.Lateral(this=derived) if join.lateral else derived]

    def _periods(self, rows: Periods, alias: str) -> list[exp.Expr]:
        """Trino takes no subquery in an UNNEST, so those stand in a table before it."""
        tables = []
        if subqueries := _outermost(Subquery, [rows.first, rows.last]):
            name = self.lowering.alias("bounds")
            values = {f"bound_{n}": self.value(each) for n, each in enumerate(subqueries, 1)}
            table = sql.derived(sql.select(values), name)
            is_lateral = any(each.table in self.own for each in columns_in(*subqueries))
            tables.append(exp.Lateral(this=table) if is_lateral else table)
            self.computed = dict(zip(subqueries, sql.columns(values, name).values(), strict=True))
        starts = sql.op("period_starts", rows.unit, self.value(rows.first), self.value(rows.last))
        self.computed = {}
        return [*tables, sql.unnested(starts, alias, rows.column).this]


_COUNT = Aggregate("count", (), types.INT)


def _has_equality(join: Join) -> bool:
    def sides(term: Term) -> set[bool]:
        return {each.table == join.alias for each in columns_in(term)}

    pairs = (
        each.args for each in implied_by(join.on) if isinstance(each, Call) and each.op == "eq"
    )
    return any([*map(sides, pair)] in ([{True}, {False}], [{False}, {True}]) for pair in pairs)


def _expanded(term: Term) -> Term:
    def simpler(part: Term) -> Term | None:
        found = aggregates.expanded(part) if isinstance(part, Ordered) else None
        return found and _expanded(found)

    return rewritten(term, simpler)


def _outermost(
    kind: type[Call], terms: Iterable[Term], is_wanted: Callable[[Term], bool] = bool
) -> list[Term]:
    def inside(term: Term) -> Iterator[Term]:
        if isinstance(term, kind) and is_wanted(term):
            yield term
        elif isinstance(term, Call):
            yield from (each for arg in term.args for each in inside(arg))

    return list(dict.fromkeys(each for term in terms for each in inside(term)))


def _is_plain(term: Call) -> bool:
    if term.op in comparisons.OPERATORS or term.op in comparisons.IMPLIED:
        return not comparisons.is_wide(term.args)
    is_checked = term.type == types.FLOAT and term.op in ("add", "subtract", "multiply")
    return isinstance(term, Ordered | SortKey | Subquery) or (term.op in _PLAIN and not is_checked)


def _is_buried(
    kinds: type[Call] | tuple[type[Call], ...], terms: Iterable[Term], done: Collection[Term] = ()
) -> bool:
    """Whether one of `kinds` is under an operation that may put it in a lambda."""

    def inside(term: Term, is_under: bool) -> bool:
        if not isinstance(term, Call) or (done and term in done):
            return False
        if is_under and isinstance(term, kinds):
            return True
        return any(inside(arg, is_under or not _is_plain(term)) for arg in term.args)

    return any(inside(term, False) for term in terms)


def _can_be_matched(term: Term, is_whole: bool = True) -> bool:
    """Whether engines see that a selected value is the one in GROUP BY."""
    if isinstance(term, Call):
        is_plain = _is_plain(term) and not isinstance(term, Subquery) and bool(columns_in(term))
        return is_plain and all(_can_be_matched(each, False) for each in term.args)
    return not (is_whole and isinstance(term, Const))
