"""How SQL sits in a SQLMesh model, where `@` starts a macro and `{{` may start Jinja."""

import re
from collections.abc import Mapping
from copy import copy
from itertools import chain

from bloomery_core.base import types
from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.engines import Dialect, Embedding
from bloomery_core.lower.blueprint import (
    Column,
    External,
    HostModel,
    Input,
    Own,
    Published,
    SourceColumn,
    Stored,
)

_INSIDE_JINJA_OPENER = re.compile(r"(?<=\{)(?=[{%#])")
_MACRO_VARIABLE = re.compile(
    r"@(@|\{|(start|end|execution|latest|this)_|(gateway|runtime_stage|model_kind_name)\b)",
    re.IGNORECASE,
)


class HostNames(Embedding):
    """Plain SQL, in which a `{ref: name}` source is the user's model of that name."""

    dialect: Dialect

    def __init__(self, dialect: Dialect, host_models: Mapping[str, Input]) -> None:
        super().__init__(dialect)
        self.host_models = host_models

    def relation(self, source: Input) -> str:
        if isinstance(source, HostModel):
            source = self.host_models[source.name]
        return super().relation(source)


class ModelEmbedding(HostNames):
    this: Own | None = None

    def within(self, model: Own) -> "ModelEmbedding":
        embedding = copy(self)
        embedding.this = model
        return embedding

    def relation(self, source: Input) -> str:
        match source:
            case Published(name=name, columns=columns):
                place = self.kept_names(name.schema, name.name)
                return f"@bloomery_published({place}, {self._typed(columns)})"
            case Stored(relation, columns) if self.this and relation != self.this:
                return f"@bloomery_recorded({super().relation(source)}, {self._typed(columns)})"
            case External() | HostModel() if self.this and self.dialect.folds_to_upper_case:
                return f"@bloomery_in_any_case({super().relation(source)})"
        return super().relation(source)

    def uncollated(self, source: External | HostModel) -> str:
        return f"@bloomery_uncollated({super().relation(source)})"

    def kept_names(self, *names: str) -> str:
        """As the arguments of a macro, which SQLMesh does not fold as it does identifiers."""
        return ", ".join(self.string(self.dialect.kept_name(name)) for name in names)

    def read(self, wanted: str, source: SourceColumn | None, *args: str, fails: bool) -> str:
        if not source:
            return super().read(wanted, source, *args, fails=fails)
        named = map(self.string, (super().relation(source.table), source.name, wanted))
        return f"@bloomery_{'fails' if fails else 'read'}({', '.join((*named, *args))})"

    def _typed(self, columns: tuple[Column, ...]) -> str:
        typed = (
            (self.dialect.kept_name(c.name), self.dialect.column_type(c.type)) for c in columns
        )
        return ", ".join(map(self.string, chain.from_iterable(typed)))

    def may_lose(self, entity: str) -> str:
        return f"@bloomery_may_lose({self.string(entity)})"

    def identifier(self, name: str) -> str:
        # Quotes are no protection, and SQLMesh has no escape that survives its second pass.
        if _MACRO_VARIABLE.search(name) or _INSIDE_JINJA_OPENER.search(name):
            raise UnsupportedByTarget(
                f"SQLMesh would read the name '{name}' as a macro",
                hint="rename it in a view over the source, and map that view",
            )
        return super().identifier(name)

    def string(self, text: str) -> str:
        parts = [*map(super().string, _INSIDE_JINJA_OPENER.split(text))]
        return f"({' || '.join(parts)})" if parts[1:] else parts[0]

    def run_time(self) -> str:
        return f"CAST(@execution_ts AS {self.dialect.physical_type(types.TIMESTAMP)})"

    def run_date(self) -> str:
        return "@bloomery_run_date()"

    def run_id(self) -> str:
        # `sqlmesh plan` rounds its time to the minute, so the engine's clock tells two apart.
        now = self.dialect.as_text(str(self.dialect.operations["utc_now"]))
        return f"@execution_ts || ' ' || SUBSTR({self.dialect.call('md5', now)}, 1, 8)"

    def error_text(self, message: str) -> str:
        # SQLMesh prints errors as Rich markup, which swallows `[id=7]` and crashes on `[/x]`.
        return f"REPLACE({message}, '[', '\\[')"

    def is_rebuild(self) -> str:
        return "@VAR('bloomery_is_rebuild', FALSE)"
