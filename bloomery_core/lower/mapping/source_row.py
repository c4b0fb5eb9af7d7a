"""The values at the paths of one source row, each extracted and converted once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from bloomery_core.ir.terms import Read, SourcePath
from bloomery_core.lower import sql
from bloomery_core.lower.mapping.layers import Layers
from bloomery_core.lower.scalars import as_text, json_object, parsed
from bloomery_core.types import INT, STRING, VARIANT, LogicalType

RAW = "_raw"
_ELEMENT, _INDEX = SourcePath(None), SourcePath(None, is_index=True)
_WITHHELD = "(redacted: not JSON)"


@dataclass(frozen=True)
class Judged:
    """A value, and the conditions under which a conversion behind it failed."""

    value: exp.Expr
    failures: tuple[exp.Expr, ...] = ()


class SourceRow:
    def __init__(self, layers: Layers, readers: Mapping[str | None, str] | None = None) -> None:
        """`readers` has the operation that gives a column's text, where not any will do."""
        self.layers, self._readers = layers, readers or {}
        self._names: dict[object, str] = {}

    def read(self, read: Read, called: str | None = None) -> Judged:
        """`called` is a name for the value, should it need one."""
        path, to = read.path, read.type
        failures = self._malformed(path)
        if to == STRING:
            return Judged(self.text(path, called), failures)
        if path.is_index and to == INT:
            return Judged(self.position(), failures)
        key, stem = (path, to), f"{_stem(path)}_{to.kind}"
        if to == VARIANT and not _is_column(path):
            return Judged(self._once(key, stem, lambda: self._inside(path, to), called), failures)
        value = self._once(key, stem, lambda: self._converted(path, to), called)
        present = sql.op("has_text", self.text(path))
        if _is_column(path) and to != VARIANT:
            present = self._present(path, present)
        return Judged(value, (*failures, sql.when(sql.is_null(value.copy()), present)))

    def text(self, path: SourcePath, called: str | None = None) -> exp.Expr:
        stem = f"{_stem(path)}_text"
        if path.is_index:
            return self._once(path, stem, lambda: as_text(self.position(), INT), called)
        if not _is_column(path):
            return self._once(path, stem, lambda: self._inside(path, STRING), called)
        return self._column_text(path, stem, called)

    def position(self) -> exp.Expr:
        """NULL for a row that has no element."""
        return sql.column(self._names["position"])

    def is_unreadable(self) -> exp.Expr:
        """True where `each` meets something other than an array."""
        return sql.column(self._names["unreadable"])

    def expand(self, array: SourcePath) -> None:
        """One row for each element, and one for a row that has none."""
        layers = self.layers
        elements = layers.private("elements")
        layers.add(elements, sql.op("json_elements", self._document(array), *array.steps))
        is_other = sql.when(
            sql.is_null(sql.column(elements)), sql.not_null(self._inside(array, STRING))
        )
        unreadable = sql.any_of([self._is_not_json(SourcePath(array.column)), is_other])
        self._once("unreadable", "unreadable", lambda: sql.coalesce(unreadable, exp.false()))
        layers.begin("elements")
        item, number = layers.private("item"), layers.private("number")
        alias = exp.TableAlias(
            this=sql.identifier("element"), columns=[*map(sql.identifier, (item, number))]
        )
        rows = sql.op("numbered", sql.column(elements), alias)
        self._names["element"] = layers.private("element")
        layers.add(self._names["element"], sql.column(item), sql.join(rows, exp.true()))
        self._once("position", "position", lambda: sql.binary(exp.Sub, sql.column(number), 1))

    def raw(self, paths: Iterable[SourcePath], redact: Sequence[SourcePath]) -> exp.Expr:
        """The text of each column that `paths` lead into, without what `redact` names."""
        starts = {SourcePath(path.column): None for path in paths}
        members: dict[str, tuple[exp.Expr, LogicalType]] = {}
        for start in starts:
            hidden = [path.steps for path in redact if folded(path) == folded(start)]
            if () not in hidden:
                members[start.column or str(_ELEMENT)] = self._without(start, hidden), STRING
        if "position" in self._names:
            members[str(_INDEX)] = self.position(), INT
        return json_object(members)

    def _without(self, start: SourcePath, hidden: Sequence[tuple[str | int, ...]]) -> exp.Expr:
        if not hidden:
            return self.text(start) if start.column else self._json(self._document(start))
        document = self._document(start)
        for steps in hidden:
            rest = _pruned(document, steps)
            document = self.layers.add(self.layers.private(f"{_stem(start)}_redacted"), rest)
        if start.column is None:
            return self._json(document)
        # Text that cannot be searched for the secret is withheld, and stays malformed on replay.
        withheld = sql.when(sql.op("has_text", self.text(start)), _WITHHELD)
        return sql.coalesce(self._json(document), withheld)

    @staticmethod
    def _json(document: exp.Expr) -> exp.Expr:
        return sql.op("document_text", document)

    def _column_text(self, path: SourcePath, stem: str, called: str | None) -> exp.Expr:
        if path not in self._names:
            self._names[path] = called or self.layers.private(stem)
            reader = self._readers.get(path.column, "source_text")
            self.layers.pick(self._names[path], sql.op(reader, sql.column(str(path.column))))
        return sql.column(self._names[path])

    def _typed(self, path: SourcePath) -> exp.Expr:
        if ("typed", path) not in self._names:
            self._names["typed", path] = self.layers.private(_stem(path))
            self.layers.pick(self._names["typed", path], sql.column(str(path.column)))
        return sql.column(self._names["typed", path])

    def _converted(self, path: SourcePath, to: LogicalType) -> exp.Expr:
        from_text = parsed(self.text(path), to)
        if not _is_column(path) or to == VARIANT:
            return from_text
        return sql.op("fitting_or", self._typed(path), from_text, self.text(path), result=to)

    def _present(self, path: SourcePath, has_text: exp.Expr) -> exp.Expr:
        return sql.op("source_has_text", self._typed(path), has_text)

    def _inside(self, path: SourcePath, to: LogicalType) -> exp.Expr:
        name = "json_variant" if to == VARIANT else "json_text"
        return sql.op(name, self._document(path), *path.steps)

    def _document(self, path: SourcePath) -> exp.Expr:
        """The JSON that `path` leads into; NULL if it is malformed."""
        if path.column is None:
            return sql.column(self._names["element"])
        start = SourcePath(path.column)
        return self._once(
            ("document", start),
            f"{_stem(start)}_json",
            lambda: sql.op("checked_document", self.text(start)),
        )

    def _malformed(self, path: SourcePath) -> tuple[exp.Expr, ...]:
        if path.column is None:
            return (self.is_unreadable(),)
        return (self._is_not_json(SourcePath(path.column)),) if path.steps else ()

    def _is_not_json(self, start: SourcePath) -> exp.Expr:
        def condition() -> exp.Expr:
            is_absent = sql.is_null(self._document(start))
            return sql.when(is_absent, sql.op("has_text", self.text(start)))

        return self._once(("malformed", start), f"{_stem(start)}_malformed", condition)

    def _once(
        self, key: object, stem: str, make: Callable[[], exp.Expr], called: str | None = None
    ) -> exp.Expr:
        if key not in self._names:
            value = make()
            self._names[key] = called or self.layers.private(stem)
            self.layers.add(self._names[key], value)
        return sql.column(self._names[key])


class RejectedRow(SourceRow):
    """A source row, as `raw` recorded it."""

    def expand(self, array: SourcePath) -> None:
        position = self._recorded(str(_INDEX))
        element = sql.op("json_document", self._recorded(str(_ELEMENT)))
        self._once("position", "position", lambda: sql.cast(position, INT))
        self._once("element", "element", lambda: element)
        self._once("unreadable", "unreadable", lambda: sql.is_null(self.position()))

    def _recorded(self, key: str) -> exp.Expr:
        if RAW not in self._names:
            self._names[RAW] = self.layers.private("recorded")
            document = sql.op("json_document", as_text(sql.column(RAW), VARIANT))
            self.layers.pick(self._names[RAW], document)
        return sql.op("json_text", sql.column(self._names[RAW]), key)

    def _column_text(self, path: SourcePath, stem: str, called: str | None) -> exp.Expr:
        return self._once(path, stem, lambda: self._recorded(str(path.column)), called)

    def _converted(self, path: SourcePath, to: LogicalType) -> exp.Expr:
        return parsed(self.text(path), to)

    def _present(self, path: SourcePath, has_text: exp.Expr) -> exp.Expr:
        return has_text


def folded(path: SourcePath) -> str | None:
    """The column of `path` without its case, which most engines ignore even in quotes."""
    return path.column and path.column.lower()


def _pruned(document: exp.Expr, steps: Sequence[str | int]) -> exp.Expr:
    first, *rest = steps
    if not rest and isinstance(first, str):
        return sql.op("json_without", document, first)
    if rest:
        child = _pruned(sql.op("json_child", document.copy(), first), rest)
    else:
        child = sql.op("json_document", "null")
    return sql.op("json_with", document, first, child)


def _is_column(path: SourcePath) -> bool:
    return path.column is not None and not path.steps


def _stem(path: SourcePath) -> str:
    return "_".join(
        map(str, (path.column or ("index" if path.is_index else "element"), *path.steps))
    )
