"""How the facts pass through a typed query: its joins, filters, groups, windows and unions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bloomery_core.base import types
from bloomery_core.facts.aggregates import aggregated
from bloomery_core.facts.columns import Addend, Facts, Privacy, Symbol, Symbols
from bloomery_core.facts.expressions import Scope
from bloomery_core.facts.findings import Aggregation, Findings
from bloomery_core.facts.recursion import Rounds
from bloomery_core.facts.sql_terms import Known
from bloomery_core.facts.tables import Table, union
from bloomery_core.facts.windows import TOTALS, window_facts, with_order
from bloomery_core.ir.aggregates import Aggregate, Window
from bloomery_core.ir.queries import (
    Body,
    Cte,
    Join,
    Named,
    Periods,
    Query,
    Select,
    Stored,
    Subquery,
    TableColumn,
    columns_in,
    implied_by,
)
from bloomery_core.ir.terms import Call, Const, Read, Ref, Term, rewritten, walk

_MATCH = "match"
"""The name of the symbols that tell whether an outer join found a row."""


def query_table(
    query: Query, inputs: Mapping[str, Table], per_row: Sequence[str], findings: Findings
) -> Table:
    around = _Query({Stored(name): table for name, table in inputs.items()}, per_row, findings)
    for cte in query.ctes:
        around.define(cte)
    return around.table(query.body, None)


@dataclass(frozen=True)
class _Query:
    tables: dict[Stored | Named, Table]
    per_row: Sequence[str]
    findings: Findings

    def define(self, cte: Cte) -> None:
        name, body = Named(cte.name), cte.body
        if cte.is_recursive and not isinstance(body, Select):
            # A class may take several rounds to reach a column, so go on until none moves.
            quiet, before = replace(self, findings=Findings()), None
            table = self.tables[name] = quiet.stored(body.branches[0])
            while (classes := [each.privacy.level for each in table.columns.values()]) != before:
                table = self.tables[name] = quiet.stored(body)
                before = classes
            # What one column tells of another in the first rounds need not hold in later ones.
            values = _symbols([table])
            table.dependencies = {by: of - values for by, of in table.dependencies.items()}
            table.depend([table.row], *values)
        self.tables[name] = self.stored(body, name if cte.is_recursive else None)

    def stored(self, body: Body, recurs: Named | None = None) -> Table:
        table = self.table(body, None, recurs)
        return table.stored(table.columns)

    def table(self, body: Body, outer: "_Select | None", recurs: Named | None = None) -> Table:
        branches = [body] if isinstance(body, Select) else body.branches
        selects = [_Select(self, each, outer) for each in branches]
        table, *others = (each.table() for each in selects)
        if not isinstance(body, Select) and body.operator != "except":
            firsts = [table, *others[:-1]]
            table = union([table, *others], "row of the union")
            for join in (each for each in branches[-1].joins if each.rows == recurs):
                previous = selects[-1].sources[join.alias]
                Rounds(firsts, others[-1], previous, _starts_at_roots(branches)).describe(table)
        correlated = [symbol for each in selects for symbol in each.correlated]
        for key in body.keys:
            table.depend([*correlated, *(table.column(name).symbol for name in key)], table.row)
        return table


class _Select:
    def __init__(self, query: _Query, select: Select, outer: "_Select | None") -> None:
        self.query, self.select, self.outer = query, select, outer
        self.rows = self.ungrouped = Table.of("row")
        self.sources: dict[str, Table] = {}
        self.correlated: set[Symbol] = set()
        """What it reads of the queries around it. It is run once for each value of those."""
        self.by: Symbols = frozenset()
        self._computed: dict[Term, Facts] = {}
        self._unmatched: dict[Symbol, tuple[Symbol, Symbol]] = {}
        """What is NULL only where a left join found no row, with the two rows that it joins."""

    def table(self) -> Table:
        select = self.select
        if not select.joins:
            self.rows.constants[self.rows.row] = None
        for join in select.joins:
            self._join(join)
        self._require(select.where)
        if select.group is not None:
            self._group(select.group)
        self._require(select.having)
        columns = {name.lower(): self._facts(value) for name, value in select.columns}
        self._require(select.qualify)
        for key in select.order:
            self._facts(key.value)
        if select.is_distinct:
            symbols = [*(each.symbol for each in columns.values()), *self.correlated]
            self.rows.row = self.rows.group(symbols, self.rows.row.name)
        return replace(self.rows, columns=columns)

    def _join(self, join: Join) -> None:
        rows, left, before = self.rows, self.rows.row, [*self.sources.values()]
        right = self.sources[join.alias] = self._source(join)
        if not before:
            rows.absorb(right)
            rows.row = right.row
            return
        rows.join(right)
        if join.side == "inner":
            self._require(join.on)
            return
        known = len(rows.synonyms)
        self._outer_join(join, before, right)
        if join.side == "left":
            matched = _symbols([right]).intersection(s for p in rows.synonyms[known:] for s in p)
            matched |= {s for s in _symbols([right]) if right.row in right.determined([s])}
            self._unmatched |= dict.fromkeys(matched, (left, right.row))

    def _outer_join(self, join: Join, before: list[Table], right: Table) -> None:
        """Its condition holds only for rows that found a match. So it speaks for the values of
        the optional side, which no other row has, and says nothing about the side that is kept."""
        rows = self.rows
        # Unmatched rows would share a NULL currency, whatever their own is.
        held = {c for t in (*before, right) for f in t.columns.values() for c in f.currency}
        origins = (each.renamed(lambda s: None if s in held else s) for each in rows.origins)
        rows.origins = tuple(filter(None, origins))
        sides = {"left": [[right]], "right": [before], "full": [before, [right]]}[join.side]
        optional = {Symbol(_MATCH): tables for tables in sides}
        every = _symbols([*before, right])
        spared = every if join.side == "full" else every - _symbols(sides[0])
        condition = self._condition(join.on)
        scope = self._scope(rows.copy())
        scope.require(condition, self.correlated | spared)
        scope.rows.identify()
        for by, of in scope.rows.dependencies.items():
            if new := of - rows.dependencies.get(by, frozenset()):
                rows.depend([*by, *optional], *new)
        for symbol in scope.rows.constants.keys() - rows.constants.keys():
            if symbol not in every:
                rows.constants[symbol] = scope.rows.constants[symbol]
            elif symbol not in spared or join.side == "full":
                rows.depend(optional, symbol)
        rows.synonyms, rows.equalities = scope.rows.synonyms, scope.rows.equalities
        read = {self.find(each).symbol for each in (*columns_in(join.on), *join.lateral)}
        for match, tables in optional.items():
            rows.depend([rows.row], match)
            rows.depend((read - _symbols(tables)) | (optional.keys() - {match}), match)
            for table in tables:
                table.columns = {n: _only_where(match, f) for n, f in table.columns.items()}

    def _source(self, join: Join) -> Table:
        match rows := join.rows:
            case Stored() | Named():
                return self.query.tables[rows].read_by_query()
            case Periods(unit, first, last, column):
                privacy = Privacy.highest([self._facts(first).privacy, self._facts(last).privacy])
                table = replace(Table.of(unit), unlisted=privacy.computed())
                table.add_key([column])
                return table
        table = self.query.table(rows, self)
        return table if join.lateral or self.outer else table.stored(table.columns)

    def _condition(self, condition: Term | None) -> Term:
        return Call("and", tuple(map(self._term, implied_by(condition))), types.BOOL)

    def _require(self, written: Term | None) -> None:
        if written:
            condition, scope = self._condition(written), self._scope(self.rows)
            scope.require(condition, self.correlated)
            self.rows.identify()
            for symbol in self._unmatched.keys() & scope.null_in(condition):
                left, right = self._unmatched[symbol]
                self.rows.depend([left], right)

    def _group(self, keys: Sequence[Term]) -> None:
        grouped = {key: self._facts(key) for key in keys}
        self._computed |= grouped
        self.by = frozenset((*self.correlated, *(each.symbol for each in grouped.values())))
        self.ungrouped = self.rows.copy()
        name = " and ".join(key.name for key in keys if isinstance(key, Ref))
        self.rows.row = self.rows.group(self.by, name or "total")

    def find(self, column: TableColumn) -> Facts:
        if table := self.sources.get(column.table):
            is_new, facts = column.name.lower() not in table.columns, table.column(column.name)
            if is_new:
                self.rows.depend([table.row], facts.symbol)
            return facts
        assert self.outer
        facts = self.outer.find(column)
        self.correlated.add(facts.symbol)
        return facts

    def _scope(self, rows: Table) -> Scope:
        def read(leaf: Ref | Read) -> Facts:
            assert isinstance(leaf, Known)
            return leaf.facts

        return Scope(rows, read, self.query.findings)

    def _facts(self, term: Term) -> Facts:
        return self._scope(self.rows).facts(self._term(term))

    def _term(self, term: Term) -> Term:
        """With their facts in place of the parts that are no scalar function of their arguments."""

        def known(part: Term) -> Term | None:
            if isinstance(part, TableColumn):
                return Known(part.name, part.type, facts=self.find(part), at=part.at)
            if not isinstance(part, Call):
                return None
            if isinstance(part, Aggregate | Window | Subquery) and part not in self._computed:
                self._computed[part] = self._of_many_rows(part)
            facts = self._computed.get(part) if self._computed else None
            return facts and Known(f"{part.op}(...)", part.type, facts=facts, at=part.at)

        return rewritten(term, known)

    def _of_many_rows(self, term: Aggregate | Window | Subquery) -> Facts:
        if isinstance(term, Subquery):
            return self._subquery(term)
        outputs = [name for name, value in self.select.columns if term in walk(value)]
        names = (*outputs, *(each.name for each in columns_in(*term.values)))
        total = Aggregation(
            kind="step",
            agg=TOTALS.get(term.op, term.op),
            value=Facts(Symbol("row")),
            rows=self.rows,
            per_row=any(name.lower() in self.query.per_row for name in names),
            output=next(iter(outputs), ""),
            at=term.at,
        )
        term = replace(term, args=tuple(map(self._term, term.args)))
        if isinstance(term, Window):
            return window_facts(self._scope(self.rows), term, total, self.correlated)
        scope = self._scope(self.ungrouped.copy())
        scope.rows.absorb(replace(self.rows, constants={}))
        values = [*map(scope.facts, term.values)] or [total.value]
        privacy = Privacy.highest(each.privacy for each in values)
        value = values[0]._replace(privacy=with_order(privacy, scope, term))
        value = value._replace(addends=()) if term.is_distinct else value
        total = replace(total, value=value, rows=scope.rows, by=self.by)
        self.query.findings.aggregations.append(total)
        facts = aggregated(total, self.rows.row, self.rows)
        # A correlated subquery may read one row for several of the rows around it.
        if _is_flow(total) and not (term.is_distinct or self.correlated):
            return facts._replace(addends=(facts.addends[0]._replace(role="flow"),))
        return facts

    def _subquery(self, term: Subquery) -> Facts:
        table = self.query.table(term.body, self)
        if term.op != "scalar":
            compared = [self._facts(term.args[0]).privacy, table.privacy] if term.comparison else []
            symbol = self.rows.value(term.op, [self.rows.row])
            return Facts(symbol, privacy=Privacy.highest(compared).computed())
        self.rows.absorb(table)
        self.rows.depend([self.find(each).symbol for each in columns_in(term)], table.row)
        return next(iter(table.columns.values()))


def _is_flow(total: Aggregation) -> bool:
    """Whether it totals events that each fall in one group, or totals such totals."""
    rows, addends = total.rows, total.value.addends

    def flows(addend: Addend) -> bool:
        if addend.role == "flow" and total.agg == "sum":
            return not rows.repeats(addend)
        events = [s for s in addend.varies_by if s in rows.events or s.name == _MATCH]
        return not addend.is_aggregate and bool(events) and rows.row in rows.determined(events)

    if total.agg not in ("sum", "count"):
        return False
    return all(map(flows, addends)) if addends else rows.has_a_row_per_event


def _starts_at_roots(branches: Sequence[Select]) -> bool:
    """Whether the first rows all have one parent, or none, in a column that the rounds follow."""
    first, *others, step = branches
    links = {each.name for each in columns_in(step.where, *(join.on for join in step.joins))}
    for condition in implied_by(first.where):
        match condition:
            case Call("is_null", (Ref() as link,)) | Call("eq", (Ref() as link, Const())):
                if link.name in links and not others:
                    return True
    return False


def _symbols(tables: Iterable[Table]) -> set[Symbol]:
    return {facts.symbol for table in tables for facts in table.columns.values()}


def _only_where(match: Symbol, facts: Facts) -> Facts:
    addends = (each._replace(varies_by=each.varies_by | {match}) for each in facts.addends)
    return facts._replace(addends=tuple(addends))
