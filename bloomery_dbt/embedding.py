"""How SQL sits in a dbt file: relations become `ref()` and `source()`, and the rest stays inert."""

import re
from collections.abc import Collection, Iterator, Mapping

from sqlglot import exp
from sqlglot.generator import Generator

from bloomery_core.base.naming import unused
from bloomery_core.engines import Dialect, Embedding
from bloomery_core.lower.blueprint import (
    Column,
    External,
    HostModel,
    Input,
    Own,
    Published,
    Relation,
    SourceColumn,
    Stored,
)
from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.text import call, inert, jinja

# Brackets our own Jinja in the printed SQL. No file can hold a lone surrogate, so no spec does.
_FENCE = "\ud800"
_QUOTED = re.compile(f"""{_FENCE}[^{_FENCE}]*{_FENCE}|"[^"]*"|(U&)?('[^']*')+""")
# Under --empty and --sample, dbt puts a subquery here, and gives it an alias of its own.
_ALIASED = re.compile(f"({_FENCE}(?:ref|source)[(][^{_FENCE}]*(?<!render[(])[)]{_FENCE})(?= AS )")
_LISTED = "listed"
"""The variable by which a query asks for a table's columns once, however often it reads them."""


def reference(source: Input) -> tuple[str, tuple[str, ...]]:
    """The function of dbt that names a relation, and its arguments."""
    match source:
        case Stored(relation) | Published(relation):
            return reference(relation)
        case Own():
            # Without the package, a hand-written model of the same name would win.
            return "ref", (PACKAGE_NAME, source.model)
        case External():
            return "source", (source_name(source), source.name)
        case HostModel(name, _, declared_in):
            return ("source", (declared_in, name)) if declared_in else ("ref", (*name.split("."),))


def refer_to(source: Input) -> str:
    if isinstance(source, HostModel) and not (source.declared_in or "." in source.name):
        # dbt warns about a package that reads from the root project without naming it.
        # The plugin sets the variable where the specs are in a package.
        return f"ref(var('bloomery_project', project_name), {source.name!r})"
    function, arguments = reference(source)
    # dbt's static parser leaves escapes as they are. An operator makes it hand over to Jinja.
    written = (f"{each} ~ ''" if "\\" in each else each for each in map(repr, arguments))
    return f"{function}({', '.join(written)})"


def source_name(table: External) -> str:
    """Prefixed, because a source that the user declares under the same name would win."""
    return f"{PACKAGE_NAME}_" + "__".join(filter(None, (table.catalog, table.schema)))


class DbtEmbedding(Embedding):
    """For the SQL of the node that builds `this`, or of a node that builds nothing."""

    dialect: Dialect

    def __init__(
        self,
        dialect: Dialect,
        this: Relation | None = None,
        whole: Collection[Own] = (),
        *,
        is_written: bool = False,
        seeds: Mapping[Input, HostModel] | None = None,
    ) -> None:
        """`whole` has the relations that `--empty` and `--sample` must not thin out."""
        super().__init__(dialect)
        self.this, self.whole = this, whole
        self.is_written = is_written
        self._seeds = seeds or {}
        self.named: set[Input] = set()
        """What the SQL printed so far refers to."""
        self._readers: dict[Input, str] = {}
        """The variables that hold what dbt finds out about each source."""
        self._reads_text = self._lists_columns = False

    def template(self, node: exp.Expr) -> str:
        text = self.dialect.render(node, self)
        if self.dialect.dbt_aliases_subqueries:
            text = _ALIASED.sub(r"(SELECT * FROM \1)", text)
        readers = {name: self._refer_to(table) for table, name in self._readers.items()}
        readers = readers or ({"src": "none"} if self._reads_text else {})
        variables = {name: f"bloomery.source_reader({of})" for name, of in readers.items()}
        variables |= {_LISTED: "{}"} if self._lists_columns else {}
        self._readers, self._reads_text, self._lists_columns = {}, False, False
        start = (f"{{% set {name} = {value} -%}}\n" for name, value in variables.items())
        parts = (_tag(part) if at % 2 else inert(part) for at, part in self._parts(text))
        has_functions = readers and self.dialect.session_functions
        end = f"{{% do bloomery.define_functions([{', '.join(readers)}]) %}}"
        return "".join((*start, *parts, end if has_functions else ""))

    def _parts(self, text: str) -> Iterator[tuple[int, str]]:
        """SQL and Jinja, in turn."""
        if self.dialect.dbt_misreads_backslashes and "\\'" in text:
            text = _QUOTED.sub(_without_backslash_quote, text)
        return enumerate(text.split(_FENCE))

    def read(self, wanted: str, source: SourceColumn | None, *args: str, fails: bool) -> str:
        if not self.this or not (source or self.dialect.session_functions):
            return super().read(wanted, source, *args, fails=fails)
        # Line breaks in users' text are marked until the whole query has been indented.
        indented = (arg.replace("\n", "\n    ") for arg in args)
        texts = (arg.replace(Generator.SENTINEL_LINE_BREAK, "\n") for arg in indented)
        given = (
            " ~ ".join(f"({part})" if at % 2 else repr(part) for at, part in self._parts(text))
            for text in texts
        )
        arguments = [self._reader(source), repr(source and source.name), repr(wanted), *given]
        return _fenced(f"bloomery.read({', '.join(arguments)}{', fails=true' * fails})")

    def if_fallible(self, wanted: str, source: SourceColumn, text: str) -> str:
        exact = self.dialect.reader.exact_types(wanted)
        if not (self.this and exact):
            return text
        test = f"{self._reader(source)}.types.get({source.name!r}) not in {exact}"
        return _fenced(f"%if {test}") + text + _fenced("%endif")

    def _reader(self, source: SourceColumn | None) -> str:
        if not source:
            self._reads_text = True
            return "src"  # any of them reads text
        return self._readers.setdefault(source.table, unused("src", self._readers.values()))

    def relation(self, source: Input) -> str:
        match source:
            case Stored():
                return _fenced(self._stored(source))
            case Published(relation, columns, is_receipt):
                arguments = (relation.name, self._types(columns), *[True] * is_receipt)
                return _fenced(self._rows("published_rows", *map(repr, arguments)))
        name = self._name(source)
        if self.dialect.folds_to_upper_case and isinstance(source, External | HostModel):
            return _fenced(f"bloomery.in_any_case({name})")
        return _fenced(f"{name}.render()" if source in self.whole and name != "this" else name)

    def uncollated(self, source: External | HostModel) -> str:
        rows = _fenced(f"bloomery.uncollated({self._name(source)})")
        return f"(SELECT * FROM {rows})" if self.dialect.dbt_aliases_subqueries else rows

    def run_time(self) -> str:
        return _fenced("bloomery.run_time()")

    def run_date(self) -> str:
        return _fenced("bloomery.run_date()")

    def run_id(self) -> str:
        return _fenced("bloomery.run_id()")

    def is_rebuild(self) -> str:
        return _fenced("bloomery.is_rebuild()")

    def is_partial(self) -> str:
        return _fenced("bloomery.is_partial()")

    def may_lose(self, entity: str) -> str:
        return _fenced(call("bloomery.may_lose", entity))

    def _types(self, columns: tuple[Column, ...]) -> dict[str, str]:
        return {each.name: self.dialect.column_type(each.type) for each in columns}

    def _name(self, source: Input) -> str:
        self.named.add(source)
        return "this" if self.this and source == self.this.name else self._refer_to(source)

    def _refer_to(self, source: Input) -> str:
        return refer_to(self._seeds.get(source, source))

    def _stored(self, source: Stored) -> str:
        types = self._types(source.columns)
        if not self.this or source.relation != self.this.name:
            return self._rows("stored_rows", self._name(source.relation), repr(types))
        macro = "written_rows" if self.is_written else "earlier_rows"
        return self._rows(macro, *[repr(types)] * (source.columns != self.this.columns))

    def _rows(self, macro: str, *arguments: str) -> str:
        """A call of a macro in `stored.sql`."""
        self._lists_columns = True
        return f"bloomery.{macro}({', '.join((_LISTED, *arguments))})"


def _without_backslash_quote(quoted: re.Match[str]) -> str:
    text = quoted[0]
    return "U&" + text.replace("\\", "\\005C") if text[0] == "'" and "\\'" in text else text


def _tag(code: str) -> str:
    return f"{{% {code[1:]} %}}" if code.startswith("%") else jinja(code)


def _fenced(expression: str) -> str:
    return _FENCE + expression + _FENCE
