"""Judges each source row on its own, and brings the rows of all mappings into one shape."""

from collections.abc import Callable

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import SOURCE_ROW_ID, Mapping, Rule
from bloomery_core.ir.node import Disposition
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column
from bloomery_core.lower.entity.layout import (
    EXCLUDED,
    IGNORED,
    OWN_BLOCKING,
    OWN_FAILED,
    POSITION,
    RAW,
    RECORDED,
    REFUSED,
    REPAIRS,
    ROW,
    SOURCE,
    UNCONVERTED,
    Layout,
    supplies,
)
from bloomery_core.lower.entity.name_lists import is_cheap, list_of, names_of
from bloomery_core.lower.mapping.reading import HASH, Reading

JUDGED = "judged"
_MOST_UNNAMED = 30
"""More conditions get columns of their own, since an engine limits the size of one expression."""

Reader = Callable[[Mapping, str], Reading]
"""Reads a mapping's rows into CTEs whose names have this prefix."""

Known = Callable[[Mapping, Reading], dict[str, exp.Expr]]
"""Gives columns that the caller adds to the judged rows, or knows better."""


def judged_columns(layout: Layout) -> tuple[Column, ...]:
    """What `judge_rows` gives."""
    wanted = {
        Column(ROW, types.STRING): layout.rejects_need_identity or _breaks_ties_by_hash(layout),
        Column(POSITION, types.INT): layout.has_elements,
        Column(EXCLUDED, types.BOOL): layout.marks_excluded,
        Column(IGNORED, types.BOOL): layout.can_ignore,
        Column(OWN_FAILED, types.STRING): layout.has_rule(*RECORDED, spanning=False),
        Column(OWN_BLOCKING, types.STRING): layout.has_rule(Disposition.FAIL, spanning=False),
        Column(REFUSED, types.BOOL): layout.has_rejects,
        Column(REPAIRS, types.STRING): layout.has_repairs,
        Column(RAW, types.VARIANT): layout.has_rejects,
    }
    # A ledger has each column that it stores, needed today or not.
    marks = (
        each for each in wanted if wanted[each] or (layout.has_ledger and each.name != EXCLUDED)
    )
    return (*layout.kept_values, *marks, *layout.unconverted, *layout.amounts, *layout.erased_marks)


def judge_rows(layout: Layout, read: Reader, known: Known | None = None) -> dict[str, exp.Query]:
    """CTEs that end in `JUDGED`."""
    ctes: dict[str, exp.Query] = {}
    branches = []
    for number, mapping in enumerate(layout.entity.mappings, 1):
        prefix = f"source_{number}_" if layout.is_merged else ""
        reading = read(mapping, prefix)
        row = _Row(layout, mapping, reading)
        given = known(mapping, reading) if known else {}
        pipeline = row.tested(prefix, is_identified=ROW in given)
        values = {c.name: given.get(c.name) or row.value(c) for c in judged_columns(layout)} | given
        ctes |= pipeline.ctes
        branches.append(sql.select(values, pipeline.last))
    return ctes | {JUDGED: sql.union_all(branches)}


def broke(rule: Rule) -> str:
    """The column that says whether a row breaks `rule`."""
    return sql.short_name(f"_quality_broke_{rule.name}")


def element_id(row_id: exp.Expr, position: exp.Expr | None) -> exp.Expr:
    if position is None:
        return row_id
    return sql.op("concat", row_id, "#", sql.cast(position, types.STRING))


def copy_number(content_hash: exp.Expr, *among: exp.Expr) -> exp.Expr:
    number = sql.over(exp.RowNumber(), [*among, content_hash.copy()])
    return sql.op("concat", content_hash, "-", sql.cast(number, types.STRING))


def _breaks_ties_by_hash(layout: Layout) -> bool:
    return layout.entity.dedupe is not None and not layout.has_row_ids


class _Row:
    def __init__(self, layout: Layout, mapping: Mapping, reading: Reading) -> None:
        self.layout, self.mapping, self.reading = layout, mapping, reading
        self.rules = [rule for rule in mapping.rules if not rule.spans_rows]
        self.marks: dict[str, exp.Expr] = {}
        """For each rule, a short condition that says whether the row breaks it."""
        self._is_numbered = layout.has_ledger and not supplies(mapping, SOURCE_ROW_ID)

    def tested(self, prefix: str, *, is_identified: bool) -> sql.Pipeline:
        pipeline, unnamed = sql.Pipeline(self.reading.ctes), {}
        for rule in self.rules:
            violated = self.marks[rule.name] = self.reading.violated(rule)
            has_room = isinstance(violated, exp.Column) or len(self.rules) <= _MOST_UNNAMED
            if not (is_cheap(violated) and has_room):
                self.marks[rule.name], unnamed[broke(rule)] = sql.column(broke(rule)), violated
        if self._is_numbered and not is_identified:
            hashed = self.reading.content_hash()
            unnamed |= {} if isinstance(hashed, exp.Column) else {HASH: hashed}
        pipeline.extend(f"{prefix}tested", unnamed)
        if self.layout.has_rejects:
            pipeline.extend(f"{prefix}weighed", {REFUSED: self._refused()})
        return pipeline

    def value(self, column: Column) -> exp.Expr:
        makers: dict[str, Callable[[], exp.Expr | None]] = {
            SOURCE: lambda: sql.cast(str(self.mapping.source), types.STRING),
            ROW: self._identity,
            POSITION: self._position,
            EXCLUDED: lambda: self.reading.excluded() or exp.false(),
            IGNORED: lambda: self.reading.ignored() or exp.false(),
            OWN_FAILED: lambda: self._names(*RECORDED),
            OWN_BLOCKING: lambda: self._names(Disposition.FAIL),
            REFUSED: lambda: sql.column(REFUSED) if self.layout.has_rejects else exp.false(),
            REPAIRS: self._repairs,
            UNCONVERTED: self._unconverted,
            RAW: lambda: self._if_suspect(self.reading.raw()) if self.layout.has_rejects else None,
        }
        if column.name in makers:
            return makers[column.name]() or sql.null(column.type)
        if column in self.layout.erased_marks:
            return exp.false()
        if column in self.layout.amounts:
            return self.reading.amount(column.name)
        direct = (f"{each.field}__direct" for each in self.mapping.fields if each.direct)
        is_value = column.name in self.layout.entity.field_named or column.name in direct
        is_read = is_value or supplies(self.mapping, column.name)
        return sql.column(column.name) if is_read else sql.null(column.type)

    def _names(self, *dispositions: Disposition) -> exp.Expr:
        chosen = (rule for rule in self.rules if rule.disposition in dispositions)
        found = ((rule.name, self.marks[rule.name].copy()) for rule in chosen)
        # Beside a ledger's hashing and sorting, this costs next to nothing.
        return names_of(found, is_hot=not self.layout.has_ledger)

    def _repairs(self) -> exp.Expr:
        repairable = (rule for rule in self.rules if rule.repair)
        return names_of((rule.name, self.reading.repaired(rule)) for rule in repairable)

    def _unconverted(self) -> exp.Expr:
        hashes = list_of(self.reading.unconverted(), is_hot=not self.layout.has_ledger)
        return sql.coalesce(hashes, "") if self.layout.has_ledger else hashes

    def _refused(self) -> exp.Expr:
        chosen = (rule for rule in self.rules if rule.disposition == Disposition.QUARANTINE)
        broken = sql.is_true(sql.any_of(self.marks[rule.name].copy() for rule in chosen))
        excluded = self.reading.excluded()
        return sql.all_of([sql.negate(excluded), broken]) if excluded else broken

    def _if_suspect(self, value: exp.Expr) -> exp.Expr:
        """`value`, which is costly, for the rows that may end in the reject table."""
        if not self.layout.has_rule(Disposition.QUARANTINE, spanning=True):
            return sql.when(sql.column(REFUSED), value)
        excluded = self.reading.excluded()
        return sql.when(sql.negate(excluded), value) if excluded else value

    def _identity(self) -> exp.Expr:
        """A row's id and its element's position, or else a hash. A ledger numbers exact copies."""
        if self._is_numbered:
            return copy_number(sql.column(HASH))
        if supplies(self.mapping, SOURCE_ROW_ID):
            value = element_id(sql.column(SOURCE_ROW_ID), self.reading.position())
        else:
            value = self.reading.content_hash()
        if self.layout.has_ledger or _breaks_ties_by_hash(self.layout):
            return value
        return self._if_suspect(value)

    def _position(self) -> exp.Expr:
        return sql.cast(self.reading.position() or 0, types.INT)
