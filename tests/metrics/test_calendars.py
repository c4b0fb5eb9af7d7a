"""A timestamp joins the whole day of a date that is the to-one side."""

from datetime import date

import pytest

from bloomery.errors import GuardrailError
from tests.compiler.sample import build_on_empty_sources, compiled

SPECS = """
spec_version: 1
entities:
  day: {grain: a day, key: [day], source: days, fields: {day: date}}
  sale:
    grain: a sale
    key: [id]
    source: sales
    fields: {id: int, moment: timestamp}
    quality: [{rule: referential, via: on_day, on_missing: flag}]
  item: {grain: an item, key: [id], source: items, fields: {id: int, sale: int}}
  visit: {grain: a visit, key: [id], source: visits, fields: {id: int, day: date}}
relationships:
  - {name: on_day, from: sale, to: day, via: {moment: day}, cardinality: many_to_one}
  - {name: sales_of, from: day, to: sale, via: {day: moment}, cardinality: one_to_many}
  - {name: sale_of, from: item, to: sale, via: {sale: id}, cardinality: many_to_one}
  - {name: at_midnight, from: visit, to: sale, via: {day: moment}, cardinality: many_to_one}
coverage:
  - {name: open, relationship: sales_of, on_fail: flag}
---
marts_version: 1
marts:
  sales: {grain: sale, base: sale, flatten: [{via: on_day, prefix: the_}]}
  tokyo:
    grain: item
    base: item
    flatten:
      - {via: sale_of, prefix: sale_}
      - {via: on_day, prefix: the_}
      - {date: sale_moment, role: sold, zone: Asia/Tokyo}
  visits: {grain: visit, base: visit, flatten: [{via: at_midnight, prefix: sale_}]}
  days:
    grain: day
    base: day
    flatten:
      - {summarize: sales_of, columns: {sales: {agg: count, expr: "*"}}}
      - {summarize: [sale_of, on_day], columns: {items: {agg: count, expr: "*"}}}
"""
ROWS = """
insert into bronze.days (day) values ('2024-01-01'), ('2024-01-02'), ('2024-01-03');
insert into bronze.sales (id, moment) values (1, '2024-01-01'), (2, '2024-01-01 23:59:59.999999'),
  (3, '2024-01-02 09:00'), (4, '2024-01-05 09:00');
insert into bronze.items (id, sale) values (1, 1), (2, 2), (3, 2), (4, 3);
insert into bronze.visits (id, day) values (1, '2024-01-01'), (2, '2024-01-02')
"""
FIRST, SECOND = date(2024, 1, 1), date(2024, 1, 2)
EXPECTED = {
    "the_day, has_quality_flags from gold.mart_sales order by id": [
        *((FIRST, False), (FIRST, False), (SECOND, False), (None, True))
    ],
    "the_day from gold.mart_tokyo order by id": [(FIRST,), (SECOND,), (SECOND,), (SECOND,)],
    "sales, items from gold.mart_days order by day": [(2, 3), (1, 1), (0, 0)],
    "child_rows from silver.open__coverage order by day": [(2,), (1,), (0,)],
    "id, sale_id from gold.mart_visits order by id": [(1, 1), (2, None)],
}


def test_marts_summaries_rules_and_coverage_join_by_the_day():
    host = build_on_empty_sources(SPECS, compiled(SPECS))
    host.fetch(ROWS)
    host.build()

    assert {query: host.fetch(f"select {query}") for query in EXPECTED} == EXPECTED


def test_a_join_on_a_timestamp_with_roles_in_two_zones_is_refused():
    role = "      - {date: sale_moment, role: sold, zone: Asia/Tokyo}\n"

    with pytest.raises(GuardrailError, match="in Asia/Tokyo or in UTC"):
        compiled(SPECS.replace(role, role + "      - {date: sale_moment, role: booked}\n"))
