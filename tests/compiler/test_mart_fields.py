"""`fields` chooses what a mart keeps of its base, and of each entity that it joins."""

import pytest

from bloomery_core.base.errors import BloomeryError
from tests.support.bare_host import BareHost

SPECS = """
spec_version: 1
entities:
  user:
    grain: one row per user
    key: [id]
    source: users
    fields: {id: int, city: string, password: {type: string, classification: secret}}
  visit:
    grain: one row per visit
    key: [id]
    source: visits
    fields:
      id: int
      user_id: int
      day: date
      pages: int
      token: {type: string, classification: secret}
relationships:
  - {name: visit_of_user, from: visit, to: user, via: {user_id: id}, cardinality: many_to_one}
---
metrics_version: 1
metrics:
  pages_seen: {grain: visit, agg: sum, expr: pages, additivity: additive}
---
marts_version: 1
marts:
  visits:
    grain: visit
    base: visit
    fields: [id, pages, day]
    flatten:
      - {via: visit_of_user, prefix: user_, fields: [city]}
      - {date: day, role: seen}
    measures: [pages_seen]
"""


def test_a_mart_has_only_the_listed_fields_and_joins_on_others():
    host = BareHost()
    host.fetch("create table bronze.users as select 1 id, 'Oslo' city, 'pw' as password")
    host.fetch(
        "create table bronze.visits as "
        "select 7 id, 1 user_id, '2024-01-31' as day, 3 pages, 't' as token"
    )
    host.load(SPECS)
    host.build()
    mart = host.connection.table("gold.mart_visits")
    assert [name for name in mart.columns if not name.startswith("seen_")] == [
        *("id", "pages", "day", "user_city")
    ]
    assert mart.select("id, pages, user_city").fetchall() == [(7, 3, "Oslo")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[id, pages, day]", "[pages, day]", "needs 'id'"),
        ("[id, pages, day]", "[id, day]", "leaves out the field 'pages'"),
        ("[id, pages, day]", "[id, pages]", "no column 'day'"),
        ("[id, pages, day]", "[id, pages, days]", "no field 'days'"),
        ("[id, pages, day]", "[id, pages, day, token]", "secret"),
        ("[city]", "[town]", "no field 'town'"),
        ("[city]", "[city, password]", "secret"),
    ],
)
def test_a_list_that_does_not_fit_is_refused(old, new, message):
    with pytest.raises(BloomeryError, match=message):
        BareHost().load(SPECS.replace(old, new))
