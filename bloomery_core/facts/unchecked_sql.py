"""How the facts pass through SQL that has no typed query, as far as SQLGlot can follow it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify

from bloomery_core.base.naming import unused
from bloomery_core.facts import sql_terms
from bloomery_core.facts.aggregates import aggregated
from bloomery_core.facts.columns import Facts, Privacy, Symbol, Symbols
from bloomery_core.facts.expressions import Scope
from bloomery_core.facts.findings import Aggregation, Findings
from bloomery_core.facts.tables import Table, union
from bloomery_core.ir.steps import Step
from bloomery_core.ir.terms import Read, Ref, Term
from bloomery_core.resolve.step_inputs import is_generated
from bloomery_core.steps.bodies import SYNTAX, Body, rename_tables


class _Untraceable(Exception):
    """A query reads columns that it does not name."""


def unchecked_table(step: Step, inputs: Mapping[str, Table], findings: Findings) -> Table:
    assert isinstance(step.body, str)
    body = Body(step.body, step.body_at, step.dialect)
    query = body.with_any_values()
    tables = {name: inputs[written] for name, written in rename_tables(query).items()}
    shadows = [each.name for each in query.find_all(exp.Column) if each.name.endswith("__direct")]
    schema: dict[str, object] = {
        name: dict.fromkeys([*table.columns, *_held(shadows, table)], "UNKNOWN")
        for name, table in tables.items()
        if table.columns and not (table.is_outside or table.unlisted.level)
    }
    around = _Query(body, step.per_row, findings, tables)
    # SQLGlot guesses what `t(a, b)` names, where a star under it reads an unknown table.
    renamed = (each.parent for each in query.find_all(exp.TableAlias) if each.columns)
    stars = (each.this.is_star for each in renamed if isinstance(each, exp.Subquery | exp.CTE))
    if len(schema) < len(tables) and any(stars):
        return around.unknown()
    try:
        query = qualify(
            query,
            schema=schema,
            dialect=SYNTAX,
            infer_schema=True,
            allow_partial_qualification=True,
            validate_qualify_columns=False,
        )
    except (SqlglotError, AssertionError):  # it asserts on a PIVOT in brackets
        return around.unknown()
    return around.table(query)


def _held(shadows: Sequence[str], table: Table) -> list[str]:
    return [name for name in shadows if name.removesuffix("__direct") in table.columns]


@dataclass(frozen=True)
class _Query:
    """What a query sees around it."""

    body: Body
    per_row: Sequence[str]
    findings: Findings
    tables: Mapping[str, Table]
    """The step's inputs, and the CTEs so far."""
    outer: "_Select | None" = None

    def table(self, query: exp.Expr) -> Table:
        try:
            return self._traced(query)
        except _Untraceable:
            return self.unknown()

    def unknown(self) -> Table:
        """Any of its columns may hold anything that the step reads."""
        privacy = Privacy.highest(each.privacy for each in self.tables.values())
        return replace(Table.of("row", is_outside=True), unlisted=privacy.computed())

    def _traced(self, query: exp.Expr) -> Table:
        around = self
        for cte in query.ctes if isinstance(query, exp.Query) else ():
            around = around._with(cte.alias, around._cte(cte))
        match query:
            case exp.Select():
                return _Select(around, query).table()
            case exp.Subquery() if not isinstance(query.this, exp.Table):
                return around.table(query.this)
            case exp.Except():
                around.table(query.right)
                return around.table(query.left)
            case exp.SetOperation():
                return around._union(query)
            case exp.Values():
                return _Select(around, exp.Select()).listed(query)
        raise _Untraceable

    def _with(self, name: str, table: Table) -> "_Query":
        return replace(self, tables={**self.tables, name: table})

    def _cte(self, cte: exp.CTE) -> Table:
        def stored(query: exp.Expr, around: _Query) -> Table:
            table = _renamed(around.table(query), cte.alias_column_names)
            return table.stored(table.columns)

        query = cte.this.unnest()
        reads_itself = any(each.name == cte.alias for each in query.find_all(exp.Table))
        if not (reads_itself and isinstance(query, exp.Union) and cte.alias not in self.tables):
            return stored(query, self)
        # A class may take several rounds to reach a column, so go on until none moves.
        quiet, before = replace(self, findings=Findings()), None
        table = stored(query.left, quiet)
        while (classes := [each.privacy.level for each in table.columns.values()]) != before:
            table, before = stored(query, quiet._with(cte.alias, table)), classes
        return stored(query, self._with(cte.alias, table))

    def _union(self, query: exp.SetOperation) -> Table:
        def alike(part: exp.Expr) -> bool:
            same = (part.args.get(key) == query.args.get(key) for key in ("distinct", "by_name"))
            return type(part) is type(query) and all(same) and not part.args.get("with_")

        parts, first = [query.right], query.left
        while alike(first):  # a long chain would be too deep to recurse through
            parts.append(first.expression)
            first = first.this
        branches = [self.table(part) for part in (first, *reversed(parts))]
        if query.args.get("by_name"):
            names = dict.fromkeys(name for each in branches for name in each.columns)
            branches = [replace(b, columns={n: b.column(n) for n in names}) for b in branches]
        elif len({len(each.columns) for each in branches}) > 1 or any(b.is_open for b in branches):
            raise _Untraceable
        names = dict.fromkeys(branches[0].columns)
        table = union([_renamed(each, list(names)) for each in branches], "row of the union")
        if query.args.get("distinct"):
            table.add_key(names)
        return table


def _renamed(table: Table, names: Sequence[str]) -> Table:
    if not names:
        return table
    if table.privacy.level and (table.is_open or (table.is_outside and table.unlisted.level)):
        return replace(table, columns={}, unlisted=table.privacy.computed())
    every = [*map(str.lower, names), *list(table.columns)[len(names) :]]
    return replace(table, columns=dict(zip(every, table.columns.values(), strict=False)))


def _unbracketed(source: exp.Expr) -> tuple[exp.Expr, list[exp.Join]]:
    """`(a JOIN b)` is `a`, and that join."""
    joins: list[exp.Join] = []
    while isinstance(source, exp.Subquery) and not source.alias and source.find(exp.Table):
        if isinstance(source.this, exp.Select | exp.SetOperation):
            break
        source = source.this
        joins[:0] = source.args.get("joins") or ()
    return source, joins


class _Select:
    def __init__(self, query: _Query, select: exp.Select) -> None:
        self.query, self.select = query, select
        self.rows = Table.of("row")
        self.sources: dict[str, Table] = {}
        self.correlated: set[Symbol] = set()
        """What it reads of the queries around it. It is run once for each value of those."""
        self.ungrouped: Table | None = None
        self.by: Symbols = frozenset()
        self.group = self.rows.row
        self.columns: dict[str, Facts] = {}
        self._computed: dict[exp.Expr, Facts] = {}
        self._unmatched: dict[Symbol, tuple[Symbol, Symbol]] = {}
        """What is NULL only where a left join found no row, with the two rows that it joins."""
        self._writing = ""

    def table(self) -> Table:
        clauses = self.select.args
        if source := clauses.get("from_"):
            self._from(source.this)
        else:
            self.rows.constants[self.rows.row] = None
        for join in clauses.get("joins") or ():
            self._join(join)
        self._require(clauses.get("where"))
        self._group()
        self._require(clauses.get("having"))
        unlisted = Privacy.highest([self._project(each) for each in self.select.selects])
        self._require(clauses.get("qualify"))
        if distinct := clauses.get("distinct"):
            on = distinct.args.get("on")
            kept = map(self._facts, on.expressions or [on]) if on else self.columns.values()
            if on or not self.select.is_star:
                self.rows.row = self._group_of([each.symbol for each in kept], self.rows.row.name)
                self.rows.is_outside = False
        if (limit := clauses.get("limit")) and limit.text("expression") == "1":
            self.rows.depend(self.correlated, self.rows.row)
        return replace(
            self.rows, columns=self.columns, unlisted=unlisted, is_open=self.select.is_star
        )

    def listed(self, values: exp.Values) -> Table:
        """`VALUES`. A column whose cells all differ is a key."""
        rows = [each.expressions or [each] for each in values.expressions]
        table = self.rows
        for position, cells in enumerate(zip(*rows, strict=False)):
            privacy = Privacy.highest(self._facts(cell).privacy for cell in cells)
            name = f"col{position}"
            table.columns[name] = table.column(name)._replace(privacy=privacy)
            if len(set(cells)) == len(cells):
                table.add_key([name])
        if len(rows) == 1:
            table.depend(self.correlated, table.row)
        return table

    def _from(self, source: exp.Expr) -> None:
        source, nested = _unbracketed(source)
        table = self._source(source)
        self.rows.absorb(table)
        self.rows.row, self.rows.is_outside = table.row, table.is_outside
        for join in nested:
            self._join(join)

    def _source(self, source: exp.Expr) -> Table:
        inner = source.this if isinstance(source, exp.Lateral) else source
        if source.args.get("pivots") or isinstance(inner, exp.Pivot):
            raise _Untraceable
        if isinstance(inner, exp.Table) and isinstance(inner.this, exp.Identifier):
            if inner.name not in self.query.tables:
                raise _Untraceable
            table = self.query.tables[inner.name].read_by_query()
        elif isinstance(inner, exp.Query | exp.Values):
            table = replace(self.query, outer=self).table(inner)
        else:
            table = self._generated(inner, source.alias_column_names)
        table = _renamed(table, source.alias_column_names)
        self.sources[source.alias_or_name or inner.alias_or_name] = table
        return table

    def _generated(self, function: exp.Expr, names: Sequence[str]) -> Table:
        """The rows of UNNEST, or of a series. Each is taken to hold another value."""
        arguments = (part for part in function.iter_expressions() if part.arg_key != "alias")
        privacy = Privacy.highest([self._facts(each).privacy for each in arguments])
        table = replace(Table.of("element"), unlisted=privacy.computed())
        for name in names:
            table.add_key([name])
        table.is_outside = not names
        return table

    def _join(self, join: exp.Join) -> None:
        rows, left = self.rows, self.rows.row
        earlier = {f.symbol for table in self.sources.values() for f in table.columns.values()}
        (source, nested), before = _unbracketed(join.this), list(self.sources.values())
        right = self._source(source)
        if join.kind in ("SEMI", "ANTI"):
            return
        rows.join(right)
        if join.side:  # unmatched rows would share a NULL currency, whatever their own is
            tables = self.sources.values()
            held = {c for t in tables for facts in t.columns.values() for c in facts.currency}
            kept = (each.renamed(lambda s: None if s in held else s) for each in rows.origins)
            rows.origins = tuple(filter(None, kept))
        for each in nested:
            self._join(each)
        later = {facts.symbol for facts in right.columns.values()}
        spared = {"LEFT": earlier, "RIGHT": later, "FULL": earlier | later}.get(join.side, set())
        known = len(rows.synonyms)
        self._require(join.args.get("on"), spared)
        for table in before if join.method == "NATURAL" else ():
            for name in (name for name in table.columns if name in right.columns):
                rows.equate(table.column(name).symbol, right.column(name).symbol)
        if join.side == "LEFT":
            matched = later.intersection(s for pair in rows.synonyms[known:] for s in pair)
            self._unmatched |= dict.fromkeys(matched, (left, right.row))
        if join.method == "ASOF":
            rows.depend([left], right.row)
        # Nothing says what the key of a table from outside is, so such a join is taken on trust.
        sides = [(rows.is_outside, left, right.row), (right.is_outside, right.row, left)]
        outside = [(ours, theirs) for is_outside, ours, theirs in sides if is_outside]
        is_trusted = outside and not any(b in rows.determined([a]) for a, b in outside)
        if is_trusted or join.method == "POSITIONAL":
            rows.depend([left], right.row)
            rows.depend([right.row], left)
        rows.is_outside = len(outside) == 2

    def _require(self, clause: exp.Expr | None, spared: set[Symbol] | None = None) -> None:
        if clause:
            is_wrapped = isinstance(clause, exp.Where | exp.Having | exp.Qualify)
            condition = self._term(clause.this if is_wrapped else clause)
            scope = self._scope(self.rows)
            scope.require(condition, self.correlated | (spared or set()))
            self.rows.identify()
            for symbol in self._unmatched.keys() & scope.null_in(condition):
                left, right = self._unmatched[symbol]
                self.rows.depend([left], right)

    def _group(self) -> None:
        clause, selects = self.select.args.get("group"), self.select.selects
        if not (clause or any(map(sql_terms.has_aggregate, selects))):
            return
        keys = list(clause.expressions) if clause else []
        if clause and clause.args.get("all"):
            keys = [each.unalias() for each in selects if not sql_terms.has_aggregate(each)]
        keys = [key for key in keys if not isinstance(key, sql_terms.SUBTOTALS)]
        for key in keys:
            self._computed[key] = self._facts(key)
        self.by = frozenset((*self.correlated, *(self._computed[key].symbol for key in keys)))
        self.ungrouped = self.rows.copy()
        name = " and ".join(key.name for key in keys if isinstance(key, exp.Column))
        self.rows.row = self._group_of(self.by, name or "total")
        self.rows.is_outside = False
        self.group = self.rows.row
        if clause and (levels := clause.find(*sql_terms.SUBTOTALS)):
            # A subtotal's row holds again what the rows under it hold.
            self.by |= self._scope(self.rows).symbols_in(self._term(levels))
            self.rows.row = Symbol("row or subtotal")
            self.rows.depend([self.rows.row], self.group)

    def _group_of(self, by: Sequence[Symbol] | Symbols, name: str) -> Symbol:
        return self.rows.group([*by, *self.correlated], name)

    def _project(self, selected: exp.Expr) -> Privacy:
        """Adds the columns, and gives the class of any that a star brings without a name."""
        if not selected.is_star or isinstance(selected, exp.Subquery):
            self._writing = name = selected.alias_or_name.lower()
            name = unused(name, self.columns)
            self.columns[name] = self._facts(selected.unalias())
            return Privacy()
        star, alias = selected.find(exp.Star), selected.text("table")
        if not star or star.args.get("replace") or star.args.get("rename"):
            raise _Untraceable
        if alias and alias not in self.sources:
            raise _Untraceable
        tables = [self.sources[alias]] if alias else self.sources.values()
        left_out = {each.name for each in star.args.get("except_") or ()}
        for name, facts in (item for table in tables for item in table.columns.items()):
            if name not in left_out:
                self.columns.setdefault(name, facts)
        return Privacy.highest(table.unlisted for table in tables)

    def _scope(self, rows: Table) -> Scope:
        def read(leaf: Ref | Read) -> Facts:
            assert isinstance(leaf, sql_terms.Known)
            return leaf.facts

        return Scope(rows, read, self.query.findings)

    def _facts(self, node: exp.Expr) -> Facts:
        return self._scope(self.rows).facts(self._term(node))

    def _term(self, node: exp.Expr) -> Term:
        return sql_terms.term_of(node, self._leaf, self.query.body.place)

    def _leaf(self, node: exp.Expr) -> Facts | None:
        """The facts of a part that is no scalar function of the parts inside it."""
        if self._computed and node in self._computed:
            return self._computed[node]
        if isinstance(node, exp.Column | exp.TableColumn | exp.Star):
            return self._column(node)
        if isinstance(node, exp.Columns | exp.PositionalColumn):
            raise _Untraceable
        if isinstance(node, exp.Exists):
            self._subquery(node.this)
            return Facts(self.rows.value("exists", [self.rows.row]))
        if isinstance(node, exp.Query):
            return self._subquery(node)
        if isinstance(node, exp.Window):
            return self._window(node)
        if isinstance(node, exp.Explode | exp.Unnest):
            elements = self._generated(node, ["element"])
            self.rows.join(elements)
            return elements.column("element")
        if self.ungrouped and (call := sql_terms.aggregate_in(node)):
            return self._aggregate(call, self.ungrouped, self.by, self.group)
        return None

    def _column(self, node: exp.Expr) -> Facts:
        alias, name = node.text("table"), node.name.lower()
        if facts := self.find(alias, name):
            return facts
        if not alias and name in self.columns:
            return self.columns[name]
        if not alias and name not in self.sources and node.find_ancestor(exp.Comprehension):
            return Facts(self.rows.value(name, [self.rows.row]))  # a variable over a list
        is_row = node.is_star or (not alias and name in self.sources)
        if is_row and (alias or name) in (*self.sources, "*"):
            tables = (t for each, t in self.sources.items() if (alias or name) in (each, "*"))
            privacy = Privacy.highest(table.privacy for table in tables)
        elif is_generated(name) or any(each.is_outside for each in self.sources.values()):
            known = (self.find("", alias), self.find("", name.removesuffix("__direct")))
            unlisted = (table.unlisted for table in self.sources.values())
            privacy = Privacy.highest([*(each.privacy for each in known if each), *unlisted])
        else:
            raise _Untraceable
        return Facts(self.rows.value(name, [self.rows.row]), privacy=privacy)

    def find(self, alias: str, name: str) -> Facts | None:
        for each, table in self.sources.items():
            if name != "*" and (each == alias or (not alias and name in table.columns)):
                is_new, facts = name not in table.columns, table.column(name)
                if is_new:
                    self.rows.depend([table.row], facts.symbol)
                return facts
        found = self.query.outer.find(alias, name) if self.query.outer else None
        if found:
            self.correlated.add(found.symbol)
        return found

    def _subquery(self, query: exp.Expr) -> Facts:
        table = replace(self.query, outer=self).table(query)
        self.rows.absorb(table)
        self.rows.depend([self.rows.row], table.row)
        first = next(iter(table.columns.values()), None) or table.column("value")
        return first._replace(privacy=table.privacy)

    def _aggregate(
        self, call: sql_terms.AggregateCall, rows: Table, by: Symbols, group: Symbol
    ) -> Facts:
        terms = [self._term(each) for each in call.arguments]
        scope = self._scope(rows).where(self._term(call.where) if call.where else None)
        scope.rows.absorb(replace(self.rows, constants={}))
        values = [scope.facts(term) for term in terms] or [Facts(Symbol("row"))]
        privacy = Privacy.highest(each.privacy for each in values)
        value = values[0]._replace(privacy=privacy)
        lifted = {self._writing, *self._names(call.arguments)}.intersection(self.query.per_row)
        aggregation = Aggregation(
            kind="step",
            agg=call.agg,
            value=value._replace(addends=()) if call.is_distinct else value,
            rows=scope.rows,
            by=by,
            per_row=bool(lifted),
            output=self._writing if self._writing.isidentifier() else "",
            at=self.query.body.place(call.arguments[0] if call.arguments else self.select),
        )
        self.query.findings.aggregations.append(aggregation)
        return aggregated(aggregation, group, self.rows)

    def _names(self, nodes: Sequence[exp.Expr]) -> Iterator[str]:
        return (each.name.lower() for node in nodes for each in node.find_all(exp.Column))

    def _window(self, window: exp.Window) -> Facts:
        rows, named = self.rows, {each.name: each for each in self.select.args.get("windows") or ()}
        specs = [window]
        while (inherited := named.pop(specs[-1].alias, None)) is not None:
            specs.append(inherited)
        keys = (key for spec in specs for key in spec.args.get("partition_by") or ())
        by = frozenset((*self.correlated, *[self._facts(key).symbol for key in keys]))
        call = sql_terms.aggregate_in(window.this)
        if call is None or isinstance(call.function, sql_terms.OF_ONE_ROW):
            function = call.function if call else window.this
            arguments = [self._term(each) for each in call.arguments] if call else []
            facts = self._scope(rows).facts(sql_terms.either(arguments))
            facts = facts._replace(symbol=rows.value(function.key, [rows.row]))
            if isinstance(function, exp.RowNumber):
                rows.depend([*by, facts.symbol], rows.row)
            return facts._replace(privacy=facts.privacy.computed())
        slides = any(map(sql_terms.slides, specs)) and not isinstance(call.function, exp.FirstValue)
        group = rows.row if slides else rows.group(by, "partition")
        facts = self._aggregate(call, rows, by, group)
        is_picked = slides and facts.symbol not in rows.determined(by)
        return facts._replace(symbol=rows.value(call.agg, [group])) if is_picked else facts
