"""Chooses each model's form, and tries it on the warehouse's rows before it is written."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlglot import exp
from sqlglot.errors import SqlglotError

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.causes import open_order
from bloomery.onboarding.importing.comparing import Comparer, Pair, described
from bloomery.onboarding.importing.drafts import Draft, Setbacks
from bloomery.onboarding.importing.jinja import lost_habits, require_fixed_sql
from bloomery.onboarding.importing.keys import find_key, has_only_finite_floats
from bloomery.onboarding.importing.manifest import Node
from bloomery.onboarding.importing.meaning import keep_meaning, read_today_from
from bloomery.onboarding.importing.originals import Column, Originals, first_line
from bloomery.onboarding.importing.report import ModelForm
from bloomery.onboarding.importing.spines import count_with_periods, spines_in
from bloomery.onboarding.importing.staging import mapped_fields, plain_field
from bloomery.onboarding.importing.written_sql import Edits, WrittenSql, tidy
from bloomery_core.base import types
from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.types import LogicalType
from bloomery_core.engines import get_dialect
from bloomery_core.ir.queries import Query
from bloomery_core.lower.blueprint import HostModel
from bloomery_core.lower.queries import lower_query
from bloomery_core.spec.reserved import is_reserved
from bloomery_core.spec.scalars import IDENTIFIER
from bloomery_core.steps.bodies import SYNTAX, Body, is_volatile, tables_in
from bloomery_core.typecheck.queries.scopes import Shape
from bloomery_core.typecheck.queries.statements import Statement
from bloomery_core.warehouse import WarehouseError

_quote = get_dialect(SYNTAX).quote
_COPIED = "original"
_IN_UTC = "follow the session's time zone, and a step runs in UTC"
_TODAY = "(SELECT today FROM (SELECT CURRENT_DATE AS today) AS build)"


@dataclass
class Translator:
    originals: Originals
    name_of: Callable[[Node, bool], str]
    """The name of a model, or of its input."""
    setbacks: Setbacks
    today: str
    """The name of the model whose one row has the build's date."""
    models: dict[Node, Draft] = field(default_factory=dict)
    inputs: dict[Node, Draft] = field(default_factory=dict)

    def translate(self, node: Node) -> Draft:
        """Raises `Untranslatable` for a model that must stay in dbt."""
        require_fixed_sql(node, self.originals)
        self._require_open(node)
        try:
            self._require_portable(node)
            try:
                draft = self._checked(node)
            except (Untranslatable, BloomeryError) as error:
                draft = self._as_written(node, first_line(error))
            if node.config["materialized"] == "incremental" and self.originals.is_built(node):
                self._require_no_history(node)
        except WarehouseError as error:
            raise Untranslatable(f"the engine says: {first_line(error)}") from error
        except SqlglotError as error:
            raise Untranslatable(f"its SQL cannot be followed: {first_line(error)}") from error
        draft.notes += lost_habits(node, self.originals)
        return draft

    def input(self, node: Node) -> Draft:
        """The table through which models read one of dbt's."""
        if reason := self.setbacks.parts.get(("input", node.id)):
            raise Untranslatable(f"specs cannot read {node.name}: {reason}")
        self._require_open(node)
        if node not in self.inputs:
            columns = {c.name: c.type for c in self._wanted(node) if _is_usable(c)}
            if not columns:
                raise Untranslatable(f"no column of {node.name} has a name and a type for a spec")
            draft = Draft(node, self._wired_name(node), ModelForm.ENTITY, Shape(columns=columns))
            draft.fields = {name: plain_field(name, of) for name, of in columns.items()}
            draft.is_input, draft.source = True, node
            self.inputs[node] = (
                draft if self._keyed(draft).can_be_entity else self._copy(draft, node)
            )
        return self.inputs[node]

    def _is_outdated(self, node: Node) -> bool:
        """Its next build will take columns away, which its readers would go on asking for."""
        originals, config = self.originals, node.config
        if config.get("materialized") in ("table", "view") and not config.get("post-hook"):
            with suppress(Untranslatable, WarehouseError):
                names = originals.names_in(originals.sql(node).text, originals.reads(node))
                return not {*names}.issuperset(each.name for each in originals.columns(node))
        return False

    def _wired_name(self, node: Node) -> str:
        if self._is_outdated(node):
            raise Untranslatable(f"the table of {node.name} is out of date: run `dbt build`")
        if node.data.get("version") != node.data.get("latest_version"):
            raise Untranslatable(f"it reads {node.name}, an older version that stays in dbt")
        return self.name_of(node, True)

    def _wanted(self, node: Node) -> list[Column]:
        """A column that no model names or returns is not copied: it may be nobody's to see."""
        columns, words = self.originals.columns(node), {"id"}
        for reader in (each for each in self.originals.handle if node in each.parents):
            text = reader.data.get("compiled_code") or reader.data.get("raw_code", "")
            words.update(re.findall(r"\w+", text.lower()))
            with suppress(Untranslatable, WarehouseError):
                words.update(each.name.lower() for each in self.originals.columns(reader))
        words.update(str(each.column).lower() for each in node.tests if each.kind == "unique")
        is_whole = node.kind == "snapshot"
        return [each for each in columns if is_whole or each.name.lower() in words] or columns[:1]

    def _require_open(self, node: Node) -> None:
        if self.originals.manifest.is_restricted(node):
            reason = f"the project's `+grants` would show a copy of {node.name} to more readers"
            raise Untranslatable(reason)

    def _require_portable(self, node: Node) -> None:
        sql = self.originals.sql(node)
        for table in tables_in(sql.tree):
            if table.name not in self.originals.handled:
                name = ".".join(part.name for part in table.parts)
                raise Untranslatable(f"it reads {name} without ref() or source()")
        columns = self.originals.columns(node)
        for each in (each for each in columns if not _is_usable(each)):
            problem = f"type {each.reported}" if each.type == types.UNKNOWN else "name"
            raise Untranslatable(f"specs cannot have the {problem} of its column '{each.name}'")
        reads = self.originals.reads(node)
        if sorted(self.originals.names_in(sql.text, reads)) != sorted(c.name for c in columns):
            raise Untranslatable("its table has other columns than its SQL: run `dbt build`")

    def _require_no_history(self, node: Node) -> None:
        originals, reads = self.originals, self.originals.reads(node)
        pairs = [Pair(each, originals.as_ours(each, each.type)) for each in originals.columns(node)]
        ctes, stored = {"_afresh": originals.sql(node).text}, originals.handle[node]
        found = Comparer(originals, node, stored, "_afresh", [node, *reads], ctes).compare(pairs)
        if found.missing:
            raise Untranslatable(
                f"it is incremental, and {found.missing:,} of its {found.rows:,} rows are history "
                "that a full build would not give"
            )

    def _checked(self, node: Node) -> Draft:
        if reason := self.setbacks.forms.get((node, ModelForm.MODEL)):
            raise Untranslatable(reason)
        tables = {n: self.models.get(n) or self.input(n) for n in self.originals.reads(node)}
        edits = Edits(self.originals.sql(node))
        for read, draft in tables.items() if _compares_whole_rows(edits.sql.tree) else ():
            if len(draft.shape.columns) < len(self.originals.columns(read)):
                raise Untranslatable(
                    f"it compares whole rows, and its input has only a part of {read.name}"
                )
        keep_meaning(edits, self.originals, [*tables])
        self._name_tables(edits, tables)
        count_with_periods(edits)
        query = _typed(edits.applied(), tables)
        if untyped := {name for name, value in query.body.columns if value.type == types.UNKNOWN}:
            self._type_nulls(edits, node, untyped)
            query = _typed(edits.applied(), tables)

        views = {draft.name: f"_ours{self.originals.handle[n]}" for n, draft in tables.items()}
        inputs = {p + n: HostModel(view) for n, view in views.items() for p in ("", "silver.")}
        ours = self.originals.dialect.render(lower_query(query, inputs, is_private=False))
        shape = Shape.of(query.body)
        self._try(node, ours, shape.columns, tables)

        text = tidy(edits.applied(), SYNTAX)
        draft = Draft(node, self.name_of(node, False), ModelForm.MODEL, shape, sql=text)
        draft.reads = [*tables.values()]
        if staged := self._staged(draft, query):
            return staged
        return self._keyed(draft)

    def _staged(self, model: Draft, query: Query) -> Draft | None:
        """A model that maps the columns of a source, as an entity or else as a copy."""
        if len(model.reads) != 1 or not (fields := mapped_fields(query)):
            return None
        [parent] = model.reads
        if not (parent.is_input or parent.is_whole_copy):
            return None
        draft = replace(model, form=ModelForm.ENTITY, fields=fields, sql="", notes=[])
        if parent.is_input:
            draft.source, draft.reads = parent.node, []
        draft.is_whole_copy = parent.is_input and fields == parent.fields
        if self._keyed(draft).can_be_entity:
            key = draft.key.columns  # all that the readers of an entity know
            return replace(
                draft, shape=Shape(columns=model.shape.columns, keys=(key,), required=key)
            )
        return self._copy(draft, parent.node) if draft.is_whole_copy else None

    def _copy(self, draft: Draft, source: Node) -> Draft:
        """An entity needs a key, and a step with a declared result does not."""
        originals, rows = self.originals, self.originals.handle[source]
        copied = (each for each in originals.columns(source) if each.name in draft.shape.columns)
        pairs = [Pair(each, originals.as_ours(each, each.type)) for each in copied]
        if Comparer(originals, source, rows, rows, [source], {}).follows_zone(pairs):
            raise Untranslatable(f"the rows of {source.name} {_IN_UTC}")
        listed = ",\n".join(f"    {_listed_name(name)}" for name in draft.shape.columns)
        sql = f"SELECT\n{listed}\nFROM {_COPIED}\n"
        return replace(draft, form=ModelForm.COPY, sql=sql, wired={_COPIED: source})

    def _keyed(self, draft: Draft) -> Draft:
        draft.key = key = find_key(draft, self.originals)
        if key.columns:
            shape, is_refused = draft.shape, (draft.node, ModelForm.ENTITY) in self.setbacks.forms
            draft.can_be_entity = not is_refused and has_only_finite_floats(draft, self.originals)
            required = (*shape.required, *key.columns)
            draft.shape = replace(shape, keys=(key.columns, *shape.keys), required=required)
        return draft

    def _as_written(self, node: Node, why: str) -> Draft:
        if reason := self.setbacks.forms.get((node, ModelForm.AS_WRITTEN)):
            raise Untranslatable(reason)
        sql, reads = self.originals.sql(node), self.originals.reads(node)
        undated = WrittenSql(self._rewired(node, {}, False, "NULL"), self.originals.dialect.name)
        if clock := next(filter(is_volatile, undated.tree.walk()), None):
            raise Untranslatable(f"`{clock.sql(SYNTAX)}` gives other rows on each run")
        if any(each.moves for each in spines_in(sql.tree)):
            raise Untranslatable(f"only a checked model can move its `date_spine`, and {why}")
        tables = {each: self.models[each] for each in reads if each in self.models}
        wired = {self._wired_name(each): each for each in reads if each not in tables}
        columns = {each.name: each.type for each in self.originals.columns(node)}
        views = {each: f"_ours{self.originals.handle[each]}" for each in tables}
        views |= {each: self.originals.uncollated(each) for each in wired.values()}
        try:
            restores = False
            self._try(node, self._rewired(node, views, restores, _TODAY), None, tables)
        except (Untranslatable, WarehouseError):
            restores = True  # a function may not take our wider types
            self._try(node, self._rewired(node, views, restores, _TODAY), None, tables)
        names = {each: f"silver.{_quote(draft.name)}" for each, draft in tables.items()}
        names |= {each: name for name, each in wired.items()}
        today = f"(SELECT today FROM silver.{self.today})"
        text = tidy(self._rewired(node, names, restores, today), self.originals.dialect.name)
        draft = Draft(node, self.name_of(node, False), ModelForm.AS_WRITTEN, Shape(columns=columns))
        draft.sql, draft.reads = text, [*tables.values()]
        draft.reads_today = any(map(is_volatile, sql.tree.walk()))
        draft.wired, draft.notes = wired, [f"its SQL is kept as written, because {why}"]
        return self._keyed(draft)

    def _rewired(self, node: Node, names: Mapping[Node, str], restores: bool, today: str) -> str:
        sql = self.originals.sql(node)
        edits, stars = Edits(sql), sql.tree.find_all(exp.Star)
        read_today_from(today, edits, self.originals, self.originals.reads(node))
        has_star = any(not isinstance(each.parent, exp.Count) for each in stars)
        for table in sql.tree.find_all(exp.Table):
            if (read := self.originals.handled.get(table.name)) not in names or not read:
                continue
            text, draft = names[read], self.models.get(read)
            # An entity has columns of its own, which a star would bring along.
            if draft and (restores or (has_star and draft.can_be_entity)):
                listed = ", ".join(self._listed(c, draft, restores) for c in self._columns(draft))
                alias = "" if table.alias else f" AS {self.originals.dialect.quote(draft.name)}"
                text = f"(SELECT {listed} FROM {text}){alias}"
            edits.replace(table, text)
        return edits.applied()

    def _listed(self, column: Column, draft: Draft, restores: bool) -> str:
        quote = self.originals.dialect.quote
        name, value = quote(column.name), quote(draft.column(column.name) or column.name)
        if restores and column.has_zone:
            value = f"{value} AT TIME ZONE 'UTC'"
        elif restores and column.type not in (types.BOOL, types.DATE):
            value = f"CAST({value} AS {column.reported})"
        return name if value == name else f"{value} AS {name}"

    def _columns(self, draft: Draft) -> list[Column]:
        return [each for each in self.originals.columns(draft.node) if draft.column(each.name)]

    def _name_tables(self, edits: Edits, tables: Mapping[Node, Draft]) -> None:
        ctes = {each.alias.lower() for each in edits.sql.tree.find_all(exp.CTE)}
        for table in edits.sql.tree.find_all(exp.Table):
            if read := self.originals.handled.get(table.name):
                name = tables[read].name
                start, end = edits.sql.span(table)
                if table.alias == name and not table.alias_column_names:
                    end = edits.sql.span(table.args["alias"].this)[1]
                edits.replace((start, end), "silver." * (name in ctes) + _quote(name))

    def _type_nulls(self, edits: Edits, node: Node, names: set[str]) -> None:
        theirs = {each.name.lower(): each.type for each in self.originals.columns(node)}
        for each in edits.sql.tree.find_all(exp.Alias):
            if isinstance(each.this, exp.Null) and each.alias.lower() in names:
                edits.wrap(each.this, "CAST(", f" AS {str(theirs[each.alias.lower()]).upper()})")

    def _try(
        self,
        node: Node,
        ours: str,
        typed: Mapping[str, LogicalType] | None,
        tables: Mapping[Node, Draft],
    ) -> None:
        """Runs both queries over the originals of what they read. Ours gets them in our types.

        `typed` has the columns of a checked query. Any other has the original's.
        """
        originals, pairs = self.originals, []
        columns, quote = originals.columns(node), originals.dialect.quote
        given = {name.lower(): (name, of) for name, of in (typed or {}).items()}
        if typed and sorted(given) != sorted(each.name.lower() for each in columns):
            raise Untranslatable("a checked model would have other columns")
        for each in columns:
            if not typed:
                returned = self._returned(ours, each, node, tables) if each.has_zone else each
                pairs.append(Pair(each, originals.as_ours(returned, each.type)))
                continue
            name, of = given[each.name.lower()]
            if of != each.type and not all(isinstance(t, types.NUMERIC) for t in (of, each.type)):
                raise Untranslatable(f"its column '{name}' would be {of}, and is {each.type}")
            pairs.append(Pair(each, quote(name)))
        ctes = self._views(tables) | {"_theirs": originals.sql(node).text, "_ours": ours}
        comparer = Comparer(originals, node, "_theirs", "_ours", originals.reads(node), ctes)
        if not (found := comparer.explained(pairs)).is_equal:
            found = replace(found, cause=open_order(node, originals))
            raise Untranslatable(f"in a trial {described(found)}")
        if not typed and comparer.follows_zone(pairs):
            raise Untranslatable(f"its rows {_IN_UTC}")

    def _returned(
        self, ours: str, column: Column, node: Node, tables: Mapping[Node, Draft]
    ) -> Column:
        """A time loses its zone on the way through one of our tables."""
        views = ", ".join(f"{name} AS ({rows})" for name, rows in self._views(tables).items())
        query = f"WITH {views} SELECT * FROM (\n{ours}\n) AS ours" if views else ours
        return self.originals.column_of(query, column.name, self.originals.reads(node))

    def _views(self, tables: Mapping[Node, Draft]) -> dict[str, str]:
        views, originals = {}, self.originals
        for node, draft in tables.items():
            theirs = {each.name.lower(): each for each in originals.columns(node)}
            listed = ", ".join(
                f"{originals.as_ours(theirs[name.lower()], of)} AS {originals.dialect.quote(name)}"
                for name, of in draft.shape.columns.items()
                if name.lower() in theirs
            )
            views[f"_ours{originals.handle[node]}"] = (
                f"SELECT {listed} FROM {originals.uncollated(node)}"
            )
        return views


def _typed(text: str, tables: Mapping[Node, Draft]) -> Query:
    shapes = {draft.name: draft.shape for draft in tables.values()}
    return Statement(Body(text), lambda name, _: shapes[name.removeprefix("silver.")]).query()


def _compares_whole_rows(tree: exp.Expr) -> bool:
    selects = (each for each in tree.find_all(exp.Select) if each.is_star)
    return any(
        each.args.get("distinct") or isinstance(each.parent, exp.SetOperation) for each in selects
    )


def _is_usable(column: Column) -> bool:
    is_named = re.fullmatch(IDENTIFIER, column.name) and not is_reserved(column.name)
    return bool(is_named) and column.type != types.UNKNOWN


def _listed_name(name: str) -> str:
    return _quote(name) if name == name.lower() else f'"{name}"'
