"""How SQL sits in a dbt file: relations become `ref()` and `source()`, and the rest stays inert."""

import re

from sqlglot import exp

from bloomery_core.dialects import Dialect, Embedding
from bloomery_core.lower.blueprint import External, HostModel, Input, Own, Relation, Stored
from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.text import call, inert, jinja

# Brackets our own Jinja in the printed SQL. No file can hold a lone surrogate, so no spec does.
_FENCE = "\ud800"
_QUOTED = re.compile(f"""{_FENCE}[^{_FENCE}]*{_FENCE}|"[^"]*"|(U&)?('[^']*')+""")


def reference(source: Input) -> tuple[str, tuple[str, ...]]:
    """The function of dbt that names a relation, and its arguments."""
    match source:
        case Stored(relation):
            return reference(relation)
        case Own(_, name):
            # Without the package, a hand-written model of the same name would win.
            return "ref", (PACKAGE_NAME, name)
        case External():
            return "source", (source_name(source), source.name)
        case HostModel(name):
            return "ref", (name,)


def refer_to(source: Input) -> str:
    if isinstance(source, HostModel):
        # dbt warns about a package that reads from the root project without naming it.
        return f"ref(project_name, {source.name!r})"
    function, arguments = reference(source)
    # dbt's static parser leaves escapes as they are. An operator makes it hand over to Jinja.
    written = (f"{each} ~ ''" if "\\" in each else each for each in map(repr, arguments))
    return f"{function}({', '.join(written)})"


def source_name(table: External) -> str:
    """Prefixed, because a source that the user declares under the same name would win."""
    return f"{PACKAGE_NAME}_" + "__".join(filter(None, (table.catalog, table.schema)))


class DbtEmbedding(Embedding):
    """For the SQL of the node that builds `this`, or of a node that builds nothing."""

    def __init__(
        self, dialect: Dialect, this: Relation | None = None, *, is_written: bool = False
    ) -> None:
        super().__init__(dialect)
        self.this = this
        self.is_written = is_written
        self.named: set[Input] = set()
        """What the SQL printed so far refers to."""

    def template(self, node: exp.Expr) -> str:
        text = self.dialect.render(node, self)
        if self.dialect.name == "trino" and "\\'" in text:
            text = _QUOTED.sub(_without_backslash_quote, text)
        parts = text.split(_FENCE)
        return "".join(jinja(part) if at % 2 else inert(part) for at, part in enumerate(parts))

    def relation(self, source: Input) -> str:
        return _fenced(self._stored(source) if isinstance(source, Stored) else self._name(source))

    def run_time(self) -> str:
        return _fenced("bloomery.run_time()")

    def run_id(self) -> str:
        return _fenced("bloomery.run_id()")

    def is_rebuild(self) -> str:
        return _fenced("bloomery.is_rebuild()")

    def _name(self, source: Input) -> str:
        self.named.add(source)
        return "this" if self.this and source == self.this.name else refer_to(source)

    def _stored(self, source: Stored) -> str:
        types = {each.name: self.dialect.physical_type(each.type) for each in source.columns}
        if not self.this or source.relation != self.this.name:
            return f"bloomery.stored_rows({self._name(source.relation)}, {types})"
        macro = "bloomery.written_rows" if self.is_written else "bloomery.earlier_rows"
        return call(macro) if source.columns == self.this.columns else call(macro, types)


def _without_backslash_quote(quoted: re.Match[str]) -> str:
    r"""dbt-trino splits statements with a lexer that takes \' for an escaped quote."""
    text = quoted[0]
    return "U&" + text.replace("\\", "\\005C") if text[0] == "'" and "\\'" in text else text


def _fenced(expression: str) -> str:
    return _FENCE + expression + _FENCE
