"""The values at the paths of one source row, each extracted and converted once."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp

from bloomery_core.base.types import INT, STRING, VARIANT, LogicalType
from bloomery_core.ir.terms import Read, SourcePath
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import SourceColumn
from bloomery_core.lower.mapping.layers import Layers, Rows
from bloomery_core.lower.redaction import ELEMENT, Hidden, record
from bloomery_core.lower.scalars import as_text
from bloomery_core.lower.structs import source_json, struct_keys

RAW = "_raw"
_INDEX = SourcePath(None, is_index=True)


@dataclass(frozen=True)
class Judged:
    """A value, and the conditions under which a conversion behind it failed."""

    value: exp.Expr
    failures: tuple[exp.Expr, ...] = ()


class SourceRow:
    def __init__(
        self,
        layers: Layers,
        table: Rows | None = None,
        texts: Mapping[str | None, str] | None = None,
    ) -> None:
        """The columns have the types that they have in `table`; with none, they are text.

        `texts` says which of a column's texts is wanted, where it is not the plain one.
        """
        self.layers, self._table, self._texts = layers, table, texts or {}
        self._names: dict[object, str] = {}
        self._keys: dict[str, list[dict[str, str]]] = {}
        """For each document of a column, how it spells keys, by their lower case."""
        self._array: SourcePath | None = None
        self._checked: dict[SourcePath, exp.Expr] = {}
        """For each column that is read as JSON, where it is malformed."""
        self.tells_failures = True
        """Otherwise a `Judged` is good only for its value."""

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
        is_direct = _is_column(path) and to != VARIANT and self._texts.get(path.column) != "json"
        if source := self._source(path) if is_direct else None:
            return self._converted(path, source, to, stem, called)
        value = self._once(key, stem, lambda: sql.reading(to, None, self.text(path)), called)
        failure = sql.reading(to, None, self.text(path), value.copy(), fails=True)
        return Judged(value, (*failures, failure))

    def text(self, path: SourcePath, called: str | None = None) -> exp.Expr:
        stem = f"{_stem(path)}_text"
        if path.is_index:
            return self._once(path, stem, lambda: as_text(self.position(), INT), called)
        if not _is_column(path):
            return self._once(path, stem, lambda: self._inside(path, STRING), called)
        return self._column_text(path, stem, called)

    def unpicked_texts(self, paths: Iterable[SourcePath]) -> list[exp.Expr] | None:
        """For a value of the first layer, if that has each of `paths` and only the wanted rows."""
        paths = list(paths)
        if self._table is None or self.layers.is_filtered or not all(map(_is_column, paths)):
            return None
        return [self._text_in(path, sql.column(str(path.column))) for path in paths]

    def unnamed_text(self, path: SourcePath) -> exp.Expr:
        """For one use. A column that is kept as it was read is not picked a second time."""
        if path in self._names or not (kept := self._names.get((path, "read"))):
            return self.text(path)
        return self._text_in(path, self.layers.pick(kept, sql.column(str(path.column))))

    def text_once(self, path: SourcePath) -> exp.Expr:
        """For one use, which few rows reach."""
        if _is_column(path) or path in self._names:
            return self.unnamed_text(path)
        return self._inside(path, STRING)

    def documents(self) -> Iterator[tuple[str, exp.Expr, exp.Expr]]:
        """For each that is read: its name, where no path leads into it, and its text."""
        for start, is_malformed in self._checked.items():
            yield str(start).lower(), is_malformed.copy(), self._json_text(start)
        if self._array:
            yield ELEMENT, self.is_unreadable(), self._inside(self._array, STRING)

    def tells_of_document(self, failure: exp.Expr) -> bool:
        return failure in self._checked.values() or (
            self._array is not None and failure == self.is_unreadable()
        )

    def position(self) -> exp.Expr:
        """NULL for a row that has no element."""
        return sql.column(self._names["position"])

    def is_unreadable(self) -> exp.Expr:
        """True where `each` meets something other than an array."""
        return sql.column(self._names["unreadable"])

    def expand(self, array: SourcePath) -> None:
        """One row for each element, and one for a row that has none."""
        layers, self._array = self.layers, array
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

    def record(self, paths: Iterable[SourcePath], hidden: Hidden) -> exp.Expr:
        """The text of each column that `paths` lead into, without what is `hidden`."""
        members: dict[str, tuple[exp.Expr, LogicalType]] = {}
        for start in dict.fromkeys(SourcePath(path.column) for path in paths):
            name = start.column or ELEMENT
            if not hidden.is_dropped(name):
                members[name] = self._whole_text(start, as_json=hidden.searches(name)), STRING
        if "position" in self._names:
            members[str(_INDEX)] = self.position(), INT
        return record(members, hidden)

    def _whole_text(self, start: SourcePath, *, as_json: bool) -> exp.Expr:
        if start.column is None:
            return sql.op("document_text", self._document(start))
        is_document = as_json or start.column in self._keys
        return self._json_text(start) if is_document else self.unnamed_text(start)

    def _column_text(self, path: SourcePath, stem: str, called: str | None) -> exp.Expr:
        if path not in self._names:
            self._names[path] = called or self.layers.private(stem)
            self.layers.pick(self._names[path], self._text_in(path, sql.column(str(path.column))))
        return sql.column(self._names[path])

    def _text_in(self, path: SourcePath, column: exp.Expr) -> exp.Expr:
        """`column` holds the source's column of `path`, with its type."""
        source = self._source(path)
        return (
            sql.reading(self._texts.get(path.column, "text"), source, column) if source else column
        )

    def _source(self, path: SourcePath) -> SourceColumn | None:
        return self._table.column(str(path.column)) if self._table else None

    def _converted(
        self, path: SourcePath, source: SourceColumn, to: LogicalType, stem: str, called: str | None
    ) -> Judged:
        """The column is also kept as it was read, to tell a blank from a failure."""
        layers, is_new = self.layers, (path, to) not in self._names
        if is_new:
            self._names[path, to] = called or layers.private(stem)
            self._names[path, to, "read"] = self._names[path, "read"] = layers.private(_stem(path))
        name, kept = self._names[path, to], self._names[path, to, "read"]
        failure = sql.reading(to, source, sql.column(kept), sql.column(name), fails=True)
        column = str(path.column)
        if is_new and layers.is_filtered:
            layers.add(name, sql.reading(to, source, layers.pick(kept, sql.column(column))))
        elif is_new:
            layers.pick(name, sql.reading(to, source, sql.column(column)))
        if self.tells_failures and not layers.has(kept):
            layers.pick(kept, sql.only_for(failure, _as_read(sql.column(column))))
        return Judged(sql.column(name), (failure,))

    def _inside(self, path: SourcePath, to: LogicalType) -> exp.Expr:
        return sql.op(
            "json_variant" if to == VARIANT else "json_text", self._document(path), *path.steps
        )

    def _document(self, path: SourcePath) -> exp.Expr:
        """The JSON that `path` leads into; NULL if it is malformed."""
        if path.column is None:
            return self._element(path)
        text = self._json_text(path)
        stem = f"{_stem(SourcePath(path.column))}_json"
        return self._once(("document", text.name), stem, lambda: sql.op("checked_document", text))

    def _element(self, path: SourcePath) -> exp.Expr:
        if array := self._array:
            document = self._document(SourcePath(array.column, (*array.steps, *path.steps)))
            if document != self._document(array):
                elements = sql.op("json_elements", document, *array.steps)
                return sql.op("element_at", elements, self.position())
        return sql.column(self._names["element"])

    def _json_text(self, path: SourcePath) -> exp.Expr:
        """The column of `path`. Paths that spell a key in two ways each get their own text."""
        column, wanted = str(path.column), {key.lower(): key for key in struct_keys(path)}
        spellings = self._keys.setdefault(column, [])
        agreeing = (n for n, keys in enumerate(spellings) if keys | wanted == wanted | keys)
        if (number := next(agreeing, len(spellings))) == len(spellings):
            spellings.append({})
            self._names["json", column, number] = self.layers.private(f"{column}_text")
        spellings[number] |= wanted
        keys, source = spellings[number].values(), self._source(path)
        general = [source_json(sql.column(column), keys)] if keys else []
        text = sql.reading("keys" if keys else "json", source, sql.column(column), *general)
        return self.layers.pick(self._names["json", column, number], text)

    def _malformed(self, path: SourcePath) -> tuple[exp.Expr, ...]:
        if path.column is None:
            return (self.is_unreadable(),)
        return (self._is_not_json(SourcePath(path.column)),) if path.steps else ()

    def _is_not_json(self, start: SourcePath) -> exp.Expr:
        def condition() -> exp.Expr:
            is_absent = sql.is_null(self._document(start))
            return sql.when(is_absent, sql.op("has_text", self._json_text(start)))

        found = self._once(("malformed", start), f"{_stem(start)}_malformed", condition)
        self._checked[start] = found.copy()
        return found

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
        element = sql.op("json_document", self._recorded(ELEMENT))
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

    def _json_text(self, path: SourcePath) -> exp.Expr:
        return self.text(SourcePath(path.column))


def folded(path: SourcePath) -> str | None:
    """The column of `path` without its case, which most engines ignore even in quotes."""
    return path.column and path.column.lower()


def _as_read(column: exp.Expr) -> exp.Expr:
    """It is printed on the line of its conversion."""
    column.meta["follows"] = True
    return column


def _is_column(path: SourcePath) -> bool:
    return path.column is not None and not path.steps


def _stem(path: SourcePath) -> str:
    return "_".join(
        map(str, (path.column or ("index" if path.is_index else "element"), *path.steps))
    )
