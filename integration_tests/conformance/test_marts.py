"""A mart's query gives the same rows on each engine."""

from dataclasses import replace
from random import Random

import pytest

from bloomery_core.base import types
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.compiler import build_project_ir
from bloomery_core.engines import Embedding
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Stored
from bloomery_core.lower.project import lower_project
from bloomery_core.spec import load_project
from integration_tests.days.mart_model import Shop


class Listed(Embedding):
    """Each table is a query of constants."""

    def __init__(self, engine, tables):
        super().__init__(engine.dialect)
        self.engine, self.tables = engine, tables

    def relation(self, source):
        columns, rows = self.tables["stored" if isinstance(source, Stored) else source.name]
        listed = self.engine.table({each.name: each.type for each in columns}, rows)
        return f"({listed})"


@pytest.mark.parametrize("has_window", [False, True])
def test_a_mart_finds_its_new_changed_and_departed_rows(engine, has_window):
    shop = Shop(Random(1))
    kept = {"kind": "incremental_by_key", "key_type": "int", "has_assert": False}
    shop.shape = replace(shop.shape, has_window=has_window, **kept)
    ir = build_project_ir(load_project({"specs.yaml": shop.shape.specs()}))
    [mart] = (r for r in lower_project(ir, DefaultNaming()).relations if r.subject == "mart_orders")

    now = {
        key: (key, *(row[c.name] for c in mart.columns[1:])) for key, row in shop.orders().items()
    }
    new, changed, *same = now
    stored = [(*now[changed][:-1], 12345), (77, *now[new][1:]), *(now[key] for key in same)]
    tables = {"stored": (mart.columns, stored)}
    for entity in ir.entities:
        rows = shop.rows[f"{entity.name}s"]
        tables[entity.name] = entity.fields, [(key, *values) for key, values in rows.items()]

    found = engine.fetch(engine.dialect.render(mart.query, Listed(engine, tables)))
    gone = (77, *[None] * (len(mart.columns) - 1), True)
    assert same
    assert sorted(found) == sorted([(*now[new], False), (*now[changed], False), gone])


def test_checksums_tell_rows_apart_and_blocks_start_at_their_first_key(engine):
    rows = [(-1, "a"), (-1, "a"), (-1, None), (1025, "a")]
    key, word = sql.column("k"), sql.column("word")
    values = {"block": sql.op("bit_and", key, -1024), "sum": sql.op("checksum", key.copy(), word)}
    query = sql.select({"n": sql.column("n"), **values}, sql.table(engine.source("t"), "t"))
    table = engine.table({"k": types.INT, "word": types.STRING}, rows)
    _, blocks, sums = zip(*sorted(engine.rows(query, t=table)), strict=True)
    assert blocks == (-1024, -1024, -1024, 1024)
    assert sums[0] == sums[1]
    assert len(set(sums)) == 3


SUMMARIES = """
spec_version: 1
entities:
  sale: {grain: a row, key: [id], source: sales, fields: {id: int}}
  line: {grain: a row, key: [id], source: lines, fields: {id: int, sale: int, k: int, note: string}}
relationships: [{name: of, from: line, to: sale, via: {sale: id}, cardinality: many_to_one}]
---
marts_version: 1
marts:
  sales:
    base: sale
    flatten:
      - summarize: of
        columns:
          notes: {agg: string_agg, expr: note, order_by: [k desc], separator: "|", default: none}
          first_note: {agg: first, expr: note, order_by: k, default: none}
          last_note: {agg: last, expr: note, order_by: k, where: k < 9}
          latest: {agg: last, expr: k, order_by: note}
          is_bulk: {agg: any, expr: k > 5, default: false}
          is_noted: {agg: all, expr: note IS NOT NULL}
          high: {agg: percentile, expr: k, p: 0.75, default: 0}
          most: {agg: max, expr: k + of.id}
"""


def test_summaries_pick_and_join_alike(engine):
    ir = build_project_ir(load_project({"specs.yaml": SUMMARIES}))
    [mart] = (r for r in lower_project(ir, DefaultNaming()).relations if r.subject == "mart_sales")
    lines = [(1, 1, 1, None), (2, 1, 4, "b"), (3, 1, 4, "a"), (4, 1, 9, "z")]
    rows = {"sale": [(1,), (2,)], "line": lines}
    tables = {each.name: (each.fields, rows[each.name]) for each in ir.entities}
    assert sorted(engine.fetch(engine.dialect.render(mart.query, Listed(engine, tables)))) == [
        (1, "z|b|a", None, "a", 9, True, False, 5.25, 10),
        (2, "none", "none", None, None, False, None, 0, None),
    ]
