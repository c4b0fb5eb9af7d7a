"""The queries behind a story. They only read, and fetch no value that is withheld."""

from collections.abc import Iterable, Mapping as Map, Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from bloomery.stories.found import Found
from bloomery.stories.keys import KeyPart
from bloomery.stories.story import Withheld
from bloomery.stories.visibility import ERASED, Visibility
from bloomery.targets.live_tables import LiveTables
from bloomery_core.base import types
from bloomery_core.ir.entities import INGESTION_TYPES, Entity, Field, FieldMapping, Mapping
from bloomery_core.ir.terms import Read, SourcePath, Term, paths_in
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column, HostModel, Own, Published, find_all, input_of
from bloomery_core.lower.entity import erasure, rejects
from bloomery_core.lower.entity.history import BOUNDS
from bloomery_core.lower.entity.judging import judge_rows, judged_columns
from bloomery_core.lower.entity.layout import (
    BLOCKING,
    EXCLUDED,
    FAILED,
    IGNORED,
    OUTCOME,
    OWN_BLOCKING,
    OWN_FAILED,
    POSITION,
    RAW,
    REPAIRS,
    ROW,
    SOURCE,
    TOMBSTONES,
    Layout,
    column_of,
    distinct_text,
    erased_mark,
)
from bloomery_core.lower.entity.ledger.table import DEPARTED
from bloomery_core.lower.mapping.reading import Reading, read_rejects, read_source
from bloomery_core.lower.terms import as_text, read_inline
from bloomery_core.metrics.planner.errors import InvalidRequest

MOST_ROWS = 10_000
_REJECT_TIMES = ("first_seen", "last_seen", "resolved_at")


class Lookup:
    def __init__(self, tables: LiveTables, visibility: Visibility, key: Sequence[KeyPart]) -> None:
        self.tables, self.visibility, self.key = tables, visibility, key
        self.entity = visibility.entity
        self.layout = Layout(visibility.context, self.entity)
        self._fields = [*map(column_of, self.entity.fields)]
        self._origin = [each for each in self.layout.carried if each.name in INGESTION_TYPES]

    def is_built(self, table: Own) -> bool:
        return bool(self.tables.column_types(table))

    def in_source(self) -> list[Found]:
        """As today's specs judge each row by itself."""
        layout = self.layout

        def read(mapping: Mapping, prefix: str) -> Reading:
            return read_source(layout.context, *self._with_probes(mapping), prefix=prefix)

        def known(mapping: Mapping, reading: Reading) -> dict[str, exp.Expr]:
            ours = {name for name, _ in self._probes(mapping)}
            values = {
                c.name: sql.column(c.name) if c.name in ours else sql.null(c.type) for c in probes
            }
            values |= {RAW: sql.null(types.VARIANT)} if layout.has_rejects else {}
            values |= {} if layout.has_ledger else {ROW: sql.null(types.STRING)}
            return values | {"_why_is_asked": self._is_asked(mapping)}

        probes = {Column(n, t.type): None for m in self.entity.mappings for n, t in self._probes(m)}
        pipeline = sql.Pipeline(judge_rows(layout, read, known))
        pipeline.extend("asked", {}, sql.column("_why_is_asked"))
        judged = [each.name for each in judged_columns(layout)]
        erasure.erase(layout, pipeline, [*judged, *(each.name for each in probes)])
        wanted = (SOURCE, ROW, POSITION, EXCLUDED, IGNORED, OWN_FAILED, OWN_BLOCKING, REPAIRS)
        marks = sql.columns(name for name in wanted if name in judged)
        is_erased = sql.any_of(sql.column(each.name) for each in layout.erased_marks)
        marks |= self._probed(probes, is_erased)
        # Where the key itself is personal, an erased row is nobody's.
        gone = (sql.column(erased_mark(e)) for e in self.entity.erasures if layout.loses_key(e))
        where = sql.all_of(map(sql.negate, gone))
        return self._found(pipeline, marks, where)

    def judged(self) -> list[Found]:
        """As the last build left them."""
        layout = self.layout
        wanted = (ROW, POSITION, OUTCOME, IGNORED, FAILED, BLOCKING, REPAIRS)
        marks = [each for each in layout.marks.values() if each.name in wanted]
        marks += [Column(SOURCE, types.STRING), Column(DEPARTED, types.BOOL)]
        found = self._stored(layout.judged, [*self._origin, *marks], marks)
        return [each for each in found if each.outcome not in TOMBSTONES]

    def published(self) -> list[Found]:
        bounds = [*BOUNDS] if self.entity.history else []
        found = self._stored(self.layout.published, bounds, [])
        return sorted(found, key=lambda row: [str(row.values[each.name]) for each in bounds])

    def rejected(self) -> list[Found]:
        """With what `raw` still tells of each."""
        layout, found = self.layout, list[Found]()
        if not (layout.has_rejects and self.is_built(table := layout.helper("reject"))):
            return found
        key = {
            p.field.name: read_inline(Read(SourcePath("key_values", (p.field.name,)), p.field.type))
            for p in self.key
        }
        carried = {f"_why_{name}": sql.column(name) for name in (*_REJECT_TIMES, "failed_rules")}
        origin = sql.columns(each.name for each in self._origin)
        for mapping in self.entity.mappings:
            is_ours = sql.eq(sql.column("source_relation"), str(mapping.source))
            rows = sql.select(
                {"_raw": sql.column("raw"), **carried, **origin},
                Published(table, rejects.COLUMNS),
                where=sql.all_of(
                    [is_ours, *(_equals(key[p.field.name].copy(), p) for p in self.key)]
                ),
            )
            entity, probed = self._with_probes(mapping)
            # Exchange rates and all else that a field reads have moved on, so only texts are read.
            probed = replace(probed, fields=probed.fields[len(mapping.fields) :], rules=())
            reading = read_rejects(layout.context, entity, probed, "rejects", [*carried, *origin])
            times = {n: as_text(sql.column(f"_why_{n}"), types.TIMESTAMP) for n in _REJECT_TIMES}
            marks = times | {FAILED: sql.column("_why_failed_rules")}
            marks |= self._probed(
                [Column(n, t.type) for n, t in self._probes(mapping)], exp.false()
            )
            pipeline = sql.Pipeline({"rejects": rows, **reading.ctes})
            texts = (self._has_text(mapping, p) for p in self.key if p.value is None)
            found += self._found(pipeline, marks, sql.all_of(texts), mapping)
        for row in found:
            row.marks[FAILED] = ",".join(row.marks[FAILED])
        return found

    def _probes(self, mapping: Mapping) -> list[tuple[str, Term]]:
        """More fields, for the text at each path and for each condition of `exclude`.

        What is `unmapped` is left out: it has no class, and may well be personal.
        """
        source = self.entity.mappings.index(mapping)
        texts = [Read(path, types.STRING) for path in mapping.paths_read]
        return [(f"_why_{source}_{n}", term) for n, term in enumerate((*texts, *mapping.exclude))]

    def _with_probes(self, mapping: Mapping) -> tuple[Entity, Mapping]:
        probes = self._probes(mapping)
        fields = (*self.entity.fields, *(Field(name=n, type=term.type) for n, term in probes))
        filled = (*mapping.fields, *(FieldMapping(field=n, value=term) for n, term in probes))
        return replace(self.entity, fields=fields, quarantine=None), replace(mapping, fields=filled)

    def _probed(self, probes: Iterable[Column], is_erased: exp.Expr) -> dict[str, exp.Expr]:
        """The source still has what an erased person asked to have forgotten."""
        hidden = {
            name
            for mapping in self.entity.mappings
            for name, term in self._probes(mapping)
            if isinstance(term, Read) and self.visibility.of_path(mapping, term.path)
        }
        values = {
            each.name: sql.when(sql.negate(is_erased.copy()), sql.column(each.name))
            if each.type == types.STRING
            else sql.column(each.name)
            for each in probes
            if each.name not in hidden
        }
        return values | {"_why_is_erased": is_erased}

    def _is_asked(self, mapping: Mapping) -> exp.Expr:
        return sql.all_of(
            sql.all_of([_equals(sql.column(each.field.name), each), self._has_text(mapping, each)])
            for each in self.key
        )

    def _has_text(self, mapping: Mapping, part: KeyPart) -> exp.Expr:
        """A key that did not convert is found by what the source says."""
        if part.value is not None or not part.text:
            return exp.true()
        filled = mapping.field_named.get(part.field.name)
        paths = paths_in(filled.value) if filled else ()
        names = (n for n, t in self._probes(mapping) if isinstance(t, Read) and t.path in paths)
        return sql.any_of(sql.eq(sql.column(name), part.text) for name in names)

    def _stored(self, table: Own, more: list[Column], marks: list[Column]) -> list[Found]:
        if not self.is_built(table):
            return []
        is_asked = sql.all_of(_equals(sql.column(each.field.name), each) for each in self.key)
        rows = Published(table, tuple(dict.fromkeys((*self._fields, *more))))
        pipeline = sql.Pipeline(
            {"asked": sql.select({}, sql.table(rows, "t"), star=True, where=is_asked)}
        )
        shown = [each for each in more if each not in marks]
        return self._found(pipeline, sql.columns(each.name for each in marks), None, None, shown)

    def _found(
        self,
        pipeline: sql.Pipeline,
        marks: Map[str, exp.Expr],
        where: exp.Expr | None,
        mapping: Mapping | None = None,
        more: Sequence[Column] | None = None,
    ) -> list[Found]:
        layout, more = self.layout, self._origin if more is None else more
        columns = {each.name: each for each in (*self._fields, *more)}
        withheld = {name: self.visibility.of_column(name) for name in columns}
        same = {
            "_why_content": [c for c in self._fields if c.name not in layout.rewritten.values()],
            "_why_origin": [
                *more,
                *[Column(POSITION, types.INT)] * (POSITION in marks and layout.has_elements),
            ],
            "_why_version": [columns[name] for name in self.entity.version_key],
        }
        values = {n: as_text(sql.column(n), c.type) for n, c in columns.items() if not withheld[n]}
        values |= {name: _digest(parts) for name, parts in same.items()} | dict(marks)
        if ROW in marks:  # it holds the row id, which may be made from a private key
            values[ROW] = sql.op("md5", marks[ROW])
        query = pipeline.finish(values, where).limit(MOST_ROWS + 1, copy=False)
        fetched = self._fetch(query)
        if len(fetched) > MOST_ROWS:
            hint = "name every field of the key, or query the tables themselves"
            raise InvalidRequest(f"more than {MOST_ROWS:,} rows have this key", hint=hint)
        records = (dict(zip(values, row, strict=True)) for row in fetched)
        return [self._row(each, withheld, mapping) for each in records]

    def _row(
        self, record: dict[str, Any], withheld: Map[str, Withheld | None], mapping: Mapping | None
    ) -> Found:
        mappings = self.entity.mappings
        source = record.get(SOURCE) or str(mappings[0].source)
        mapping = mapping or next((m for m in mappings if str(m.source) == source), None)
        row = Found(
            mapping=mapping,
            values={name: why or record[name] for name, why in withheld.items()},
            content=record["_why_content"],
            origin=record["_why_origin"],
            version=record["_why_version"],
            marks=record | {SOURCE: str(mapping.source) if mapping else source},
        )
        if not (mapping and "_why_is_erased" in record):
            return row
        for name, term in self._probes(mapping):
            if not isinstance(term, Read):
                row.exclusions += [term] * bool(record[name])
            elif record["_why_is_erased"]:
                row.raw[str(term.path)] = ERASED
            else:
                row.raw[str(term.path)] = (
                    self.visibility.of_path(mapping, term.path) or record[name]
                )
        return row

    def _fetch(self, query: exp.Query) -> list[tuple[Any, ...]]:
        """Only the host knows where its own models are."""
        if any(isinstance(input_of(each), HostModel) for each in find_all(exp.Table, query)):
            return self.tables.warehouse.run([query])
        return self.tables.run(query)


def _equals(value: exp.Expr, part: KeyPart) -> exp.Expr:
    if part.value is not None:
        return sql.eq(value, sql.literal(part.value, part.field.type))
    blank = [sql.eq(value.copy(), "")] if part.field.type == types.STRING else []
    return sql.any_of([sql.is_null(value), *blank])


def _digest(columns: Sequence[Column]) -> exp.Expr:
    return sql.op("md5", distinct_text(columns)) if columns else sql.cast("", types.STRING)
