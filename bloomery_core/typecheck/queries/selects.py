"""One SELECT, clause by clause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.errors import Failures, ResolutionError, TypeCheckError
from bloomery_core.base.naming import unused
from bloomery_core.ir.aggregates import Aggregate, SortKey, Window
from bloomery_core.ir.queries import Select, TableColumn, columns_in
from bloomery_core.ir.terms import Call, Const, Ref, Term, rewritten
from bloomery_core.typecheck import window_functions
from bloomery_core.typecheck.aggregates import require_comparable, without_ties
from bloomery_core.typecheck.functions import literal_int
from bloomery_core.typecheck.operations import call
from bloomery_core.typecheck.queries import compounds
from bloomery_core.typecheck.queries.joins import From
from bloomery_core.typecheck.queries.syntax import own_nodes, quoted, require_only, unchecked
from bloomery_core.typecheck.queries.values import Values, has_aggregate, without

CUTS = ("order", "limit", "offset")
_CLAUSES = ("expressions", "from_", "joins", "where", "group", "having", "qualify", "distinct")
_FETCH = ("direction", "limit_options")
_MOST_PARTS = 20_000
_Item = tuple[str | None, exp.Expr | Term]
"""A column's name, unless it has none, and its value: a term already, if a star gave it."""


class Selection:
    def __init__(self, values: Values, node: exp.Expr, *, is_result: bool) -> None:
        require_only(node, values.statement.body, *_CLAUSES, *CUTS, "with_", "windows")
        self.values, self.node, self.is_result = values, node, is_result
        self.source = From(values, node)
        self.rows = self.source.rows
        self.items = [item for each in node.expressions for item in self._items(each)]
        if not self.items:
            message, hint = "this SELECT has no columns", "name them, and a table after FROM"
            raise TypeCheckError(message, at=values.place(node), hint=hint)
        aliased = (each for each in node.expressions[::-1] if isinstance(each, exp.Alias))
        values.aliases = {each.alias.lower(): each.this for each in aliased}
        values.named_windows = {w.name.lower(): w for w in node.args.get("windows") or ()}

    def select(self) -> Select:
        values, rows = self.values, self.rows
        conditions = [*self.source.filters, *self._condition("where", Aggregate, Window)]
        where = call("and", *conditions, at=values.at) if conditions else None
        rows.require(where)
        group = self._group()
        having = next(self._condition("having", Window), None)
        rows.require(having)
        values.ties = rows.ties()
        columns = self._columns()
        order = [self._sort_key(each) for each in self._listed("order")]
        kept = [*self._condition("qualify"), *self._first_of_each(order)]
        if len(kept) > 1:
            raise unchecked("DISTINCT ON with QUALIFY", kept[0].at, "move one to a CTE")
        later: list[Term] = [*(value for _, value in columns), *kept, *order]
        later += [having] if having else []
        self._require_small([*later, *conditions])
        if group is not None:
            group += tuple(dict.fromkeys(c for each in later for c in self._ungrouped(each, group)))
        rows.compute(later)
        rows.require(next(iter(kept), None))
        distinct = self.node.args.get("distinct")
        is_distinct = bool(distinct and not distinct.args.get("on"))
        for _, value in columns if is_distinct else ():
            require_comparable(value, "in a DISTINCT", value.at)
        select = Select(
            columns=columns,
            joins=tuple(self.source.joins),
            where=where,
            group=group,
            having=having,
            qualify=next(iter(kept), None),
            is_distinct=is_distinct,
            keys=rows.keys(columns, is_distinct),
            required=tuple(name for name, value in columns if rows.is_never_null(value)),
        )
        return self._cut(select, order)

    def _listed(self, clause: str) -> list[exp.Expr]:
        found = self.node.args.get(clause)
        if found:
            require_only(found, self.values.statement.body, "expressions", "all")
        return found.expressions if found else []

    def _condition(self, clause: str, *banned: type[Call]) -> Iterator[Term]:
        if found := self.node.args.get(clause):
            yield self.values.condition(found.this, clause.upper(), *banned)

    def _items(self, node: exp.Expr) -> Iterator[_Item]:
        star = node.this if isinstance(node, exp.Column) else node
        if not isinstance(star, exp.Star):
            yield (
                (_folded(node.args["alias"]), node.this)
                if type(node) is exp.Alias
                else (None, node)
            )
            return
        scope, table, at = self.values.names, node.text("table").lower(), self.values.place(star)
        require_only(star, self.values.statement.body, "except_", "replace", "rename")
        if table and table not in scope.tables:
            raise scope.beside().missing(table, "*", at)
        starred = scope.tables[table].starred if table else scope.starred
        left_out = [self.values.term(each) for each in star.args.get("except_") or () if not table]
        names = {each.name.lower() for each in star.args.get("except_") or () if table}
        replaced = {each.alias.lower(): each.this for each in _aliases(star, "replace")}
        renamed = {e.this.name.lower(): _folded(e.args["alias"]) for e in _aliases(star, "rename")}
        for name in {*names, *replaced, *renamed} - {name.lower() for name, _ in starred}:
            raise scope.missing(table, name, at)
        for name, value in starred:
            if value not in left_out and name.lower() not in names:
                given = replaced.get(name.lower()) or replace(value, at=at)
                yield renamed.get(name.lower(), name), given

    def _value(self, item: _Item) -> Term:
        return self.values.selected(item[1]) if isinstance(item[1], exp.Expr) else item[1]

    def _columns(self) -> tuple[tuple[str, Term], ...]:
        failures, columns, taken = Failures(), [], set[str]()
        given = {name.lower() for name, _ in self.items if name}
        for name, node in self.items:
            with failures.gathering():
                value = self._value((name, node))
                if name is None and isinstance(node, exp.Column):
                    is_plain = isinstance(value, Ref) and value.name.lower() == node.name.lower()
                    name = value.name if isinstance(value, Ref) and is_plain else node.name.lower()
                if self.is_result and name and name.lower() in taken:
                    hint = "leave one out, or rename it with AS"
                    message = f"the model has two columns named '{name}'"
                    raise ResolutionError(message, at=value.at, hint=hint)
                assert name or isinstance(node, exp.Expr)
                name = unused(name, taken) if name else unused(_described(node), taken | given)
                columns.append((name, value))
                taken.add(name.lower())
        failures.raise_any()
        return tuple(columns)

    def _at_position(self, node: exp.Expr) -> Term | None:
        if not (isinstance(node, exp.Literal) and node.is_int):
            return None
        if not 1 <= int(node.name) <= len(self.items):
            hint = f"count from 1 to {len(self.items)}"
            message = f"the SELECT has no column {node.name}"
            raise ResolutionError(message, at=self.values.place(node), hint=hint)
        return self._value(self.items[int(node.name) - 1])

    def _group(self) -> tuple[Term, ...] | None:
        clause, values = self.node.args.get("group"), self.values
        later = [self.node.args.get(each) for each in ("qualify", "order")]
        written = [node for _, node in self.items if isinstance(node, exp.Expr)]
        is_total = any(map(has_aggregate, filter(None, [*written, *later])))
        if not (clause or is_total or self.node.args.get("having")):
            return None
        by = [self._at_position(each) or values.term(each) for each in self._listed("group")]
        if clause and clause.args.get("all") and not by:
            by = [self._value(each) for each in self.items if self._is_of_one_row(each[1])]
            if is_total and not columns_in(*by):
                by = []  # constants make no groups, so even no rows have a total
        for term in by:
            require_comparable(without(term, "GROUP BY", Aggregate, Window), "grouped by", term.at)
        values.ties_in_group, values.grouped = self.rows.ties(by), {*columns_in(*by)}
        self.rows.group(by)
        return tuple(dict.fromkeys(by))

    def _is_of_one_row(self, node: exp.Expr | Term, seen: tuple[exp.Expr, ...] = ()) -> bool:
        if not isinstance(node, exp.Expr) or any(node is each for each in seen):
            return True
        parts, values = [*own_nodes(node)], self.values
        bare = (each.name.lower() for each in parts if type(each) is exp.Column and not each.table)
        named = (n for n in bare if n in values.aliases and not values.names.own("", n, values.at))
        return not (has_aggregate(node) or any(type(p) is exp.Window for p in parts)) and all(
            self._is_of_one_row(values.aliases[name], (*seen, node)) for name in named
        )

    def _ungrouped(self, term: Term, group: Sequence[Term]) -> Iterator[TableColumn]:
        """The columns that have one value in a group without being named in GROUP BY."""
        if term in group or isinstance(term, Aggregate):
            return
        if isinstance(term, Call):
            yield from (each for arg in term.args for each in self._ungrouped(arg, group))
        elif isinstance(term, TableColumn) and term.table in self.rows.aliases:
            if not (group and self.rows.known(group)(term)) or term.type == types.VARIANT:
                raise TypeCheckError(
                    f"'{term.name}' may differ between the rows of a group",
                    at=term.at,
                    hint="add it to GROUP BY, or aggregate it",
                )
            yield term

    def _output(self, node: exp.Expr) -> Term:
        """In ORDER BY, a name is first that of one of the SELECT's columns."""
        if isinstance(node, exp.Column) and not node.table:
            for item in self.items:
                name = item[0] or (item[1].name if isinstance(item[1], exp.Column) else "")
                if name.lower() == node.name.lower():
                    return self._value(item)
        return self._at_position(node) or self.values.term(node)

    def _sort_key(self, node: exp.Expr) -> SortKey:
        if isinstance(node.this, exp.Var | exp.Column) and node.name.upper() == "ALL":
            raise unchecked("ORDER BY ALL", self.values.place(node), "name the columns")
        return self.values.sort_key(node, self._output(node.this))

    def _first_of_each(self, order: Sequence[SortKey]) -> Iterator[Term]:
        """DISTINCT ON, as the condition of a QUALIFY."""
        distinct = self.node.args.get("distinct")
        if on := distinct and distinct.args.get("on"):
            by, at = tuple(map(self._output, on.expressions or [on])), self.values.place(on)
            for each in (*by, *order):
                require_comparable(without(each, "DISTINCT ON", Window), "grouped by", at)
            over = window_functions.Over(by, tuple(order), None, self.values.ties)
            number = window_functions.window("row_number", (), over, at)
            yield call("eq", number, Const(1, types.INT), at=at)

    def _cut(self, select: Select, order: Sequence[SortKey]) -> Select:
        limit, offset = self._count("limit"), self._count("offset") or 0
        if limit is None and not offset:
            return select
        ties = self.values.ties
        if select.is_distinct:
            inner, select = select, compounds.selected_from(select, self.values.names)
            outputs = dict(zip(inner.values, select.values, strict=True))
            order = [replace(k, args=(rewritten(k.value, outputs.get),)) for k in order]
            for stray in (each for each in columns_in(*order) if each not in select.values):
                message = f"the rows of a DISTINCT have no '{stray.name}' to be ordered by"
                raise TypeCheckError(message, at=stray.at, hint="select it, or use GROUP BY")
            ties = [value for name, value in select.columns if name in select.keys[0]]
        strict = tuple(k for k in without_ties(order, ties) if not isinstance(k.value, Const))
        keys = (*select.keys, ()) if limit == 1 else select.keys
        return replace(select, order=strict, limit=limit, offset=offset, keys=keys)

    def _count(self, clause: str) -> int | None:
        if (node := self.node.args.get(clause)) is None:
            return None
        options = node.args.get("limit_options")
        if options and (options.args.get("percent") or options.args.get("with_ties")):
            raise unchecked(quoted(node), self.values.place(node), "filter by RANK in QUALIFY")
        require_only(node, self.values.statement.body, "expression", "count", *_FETCH)
        count = node.args.get("count") or node.expression or exp.Literal.number(1)
        return literal_int(self.values.term(count), clause.upper(), least=0)

    def _require_small(self, terms: Sequence[Term]) -> None:
        """A column that reads another is written out in full, which may double its length."""
        sizes: dict[int, int] = {}

        def size(term: Term) -> int:
            if id(term) not in sizes:
                sizes[id(term)] = 1 + sum(map(size, term.args if isinstance(term, Call) else ()))
            return sizes[id(term)]

        for term in (each for each in terms if size(each) > _MOST_PARTS):
            message = f"written out, this value has more than {_MOST_PARTS:,} parts"
            raise TypeCheckError(message, at=term.at, hint="compute what it reads in a CTE")


def _aliases(star: exp.Star, clause: str) -> list[exp.Alias]:
    return [each for each in star.args.get(clause) or () if isinstance(each, exp.Alias)]


def _folded(name: exp.Identifier) -> str:
    return name.name if name.quoted else name.name.lower()


def _described(node: exp.Expr | Term) -> str:
    """A name for a column that is given none: `SUM(amount)` is `sum_amount`."""
    assert isinstance(node, exp.Expr)
    parts = node.find_all(exp.Anonymous, exp.Column, bfs=False)
    words = re.findall("[a-z][a-z0-9]*", " ".join(each.name.lower() for each in parts))
    return "_".join(words[:4]) or "value"
