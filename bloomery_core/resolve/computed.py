"""A mart's `where` and `columns`: expressions over what it has flattened."""

from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.base.errors import Failures, MissingReference, TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.base.naming import unused
from bloomery_core.ir.marts import Computed, MartColumn, Where
from bloomery_core.ir.terms import names_in, with_run_date
from bloomery_core.resolve.flatten import Flattening
from bloomery_core.resolve.lookup import require_all_readable
from bloomery_core.resolve.rules import check_condition
from bloomery_core.spec.marts import ComputedColumnSpec, MartSpec
from bloomery_core.typecheck.conversions import assign
from bloomery_core.typecheck.expressions import names_read
from bloomery_core.typecheck.windows import check_windowed


class Computation:
    """Adds the computed columns to `flattening`. All failures are raised together."""

    def __init__(self, flattening: Flattening, spec: MartSpec) -> None:
        self._flattening, self._spec = flattening, spec
        taken = {name.lower() for name in (*flattening.columns, *spec.columns)}
        self._left_out: dict[str, MartColumn] = {}
        for name, column in flattening.left_out.items():
            # A computed column may take the name of a field that it replaces.
            self._left_out[name] = replace(column, name=unused(name, taken))
            taken.add(self._left_out[name].name.lower())
        readable = self._left_out | flattening.columns
        self._scope = with_run_date({name: column.ref for name, column in readable.items()})
        self._read: set[str] = set()

        failures, lost = Failures(), set[str]()
        with failures.gathering():
            self.where = self._where()
        for name, written in spec.columns.items():
            with failures.gathering():
                lost.add(name)
                text, at = self._expression(name, written)
                read = {*names_read(text, at, lost, windows=True)} - {name}
                self._require_earlier(name, text, at)
                if lost.isdisjoint(read):  # one fault, one error
                    self._add(name, written)
                    lost.remove(name)
        failures.raise_any()

    @property
    def hidden(self) -> tuple[MartColumn, ...]:
        return tuple(each for each in self._left_out.values() if each.name in self._read)

    def _where(self) -> Where | None:
        if (text := self._spec.where) is None:
            return None
        at = self._spec.at("where")
        for name in names_read(text, at, self._scope):
            if name in self._spec.columns and name not in self._scope:
                raise TypeCheckError(
                    f"`where` applies before '{name}' is computed",
                    at=at,
                    hint="write its expression here, or filter in a mart whose `base` is this one",
                )
        require_all_readable(self._flattening.base, text, at)
        condition = check_condition(text, self._scope, at)
        self._read.update(names_in(condition))
        return Where(condition=condition, text=" ".join(text.split()), at=at)

    def _require_earlier(self, name: str, text: str, at: Location) -> None:
        names = [*self._spec.columns]
        later = [each for each in names[names.index(name) + 1 :] if each not in self._scope]
        for read in names_read(text, at, later, windows=True):
            if read in later:
                message = f"'{name}' reads '{read}', which is computed after it"
                raise MissingReference(message, at=at, hint=f"move '{read}' above '{name}'")

    def _expression(self, name: str, written: str | ComputedColumnSpec) -> tuple[str, Location]:
        if isinstance(written, str):
            return written, self._spec.at("columns", name)
        return written.expr, written.at("expr")

    def _add(self, name: str, written: str | ComputedColumnSpec) -> None:
        text, at = self._expression(name, written)
        stated = None if isinstance(written, str) else written
        require_all_readable(self._flattening.base, text, at)
        key = [self._flattening.columns[each].ref for each in self._flattening.base.key]
        value = check_windowed(text, self._scope, at, ties=key)
        if stated and stated.type:
            value = assign(value, stated.type, at)
        if value.type == types.UNKNOWN:
            hint = "give it one, as in {expr: 'NULL', type: string}"
            raise TypeCheckError(f"'{name}' is always NULL, and has no type", at=at, hint=hint)
        column = MartColumn(
            name=name,
            type=value.type,
            origin=Computed(value, stated.classification if stated else None),
            description=stated.description if stated else None,
            at=at,
        )
        self._flattening.add([column], "rename this one, or leave that one out of `fields`")
        self._scope[name] = column.ref
        self._read.update(names_in(value))
