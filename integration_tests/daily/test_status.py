from datetime import UTC, datetime, timedelta

import pytest

from bloomery.health.report import as_table
from bloomery.health.status import read_status
from bloomery_core.runtime.runner import Blocked
from integration_tests.daily.conftest import only_embedded

SPECS = """
spec_version: 1
entities:
  sale:
    grain: one row per sale
    key: [email]
    source: sales
    unmapped: [$._ingested_at]
    freshness: {warn_after: 3d, error_after: 9d}
    quarantine: {retention: 90d}
    fields:
      email: {type: string, classification: pii}
      amount:
        type: int
        quality: [{rule: range, min: 0, on_fail: quarantine}, {rule: range, max: 99, on_fail: fail}]
"""
SALES = """
create table ~bronze.sales as select email, amount, timestamp '2024-02-01 12:00:00' as _ingested_at
from (values ('a@x.org', 1), ('b@x.org', 2), ('c@x.org', 3), ('d@x.org', 4)) t(email, amount)
"""


def status(site, specs=SPECS, after=timedelta(hours=3)):
    return read_status(site.compiled(specs), site, now=site.now.replace(tzinfo=UTC) + after)


def findings(site, **how):
    return [(each.kind, each.message) for each in status(site, **how).entities[0].findings]


def test_it_follows_an_entity_through_good_builds_and_bad(site):
    assert findings(site) == [("unbuilt", "no build of it is in the history yet")]
    site.sql(SALES)
    site.build(SPECS)
    healthy = status(site)
    assert not healthy.needs_attention
    assert healthy.entities[0].newest_row == datetime(2024, 2, 1, 12, tzinfo=UTC)
    assert " ".join([*as_table(healthy)][1].split()) == "sale 3h ago 15h ago (fresh) 4 █ 0 ▁"

    site.sql("update ~bronze.sales set amount = -1 where amount > 2")
    site.build(SPECS)
    site.sql("update ~bronze.sales set amount = 100 where amount = 1")
    with pytest.raises(Blocked):
        site.build(SPECS)
    site.statements.clear()
    found = status(site, after=timedelta(days=2))
    [sale] = found.entities
    assert found.needs_attention
    assert [(each.rows, each.rejects) for each in sale.builds] == [(4, 0), (2, 2)]
    assert sale.freshness == "warn"
    assert [each.message for each in sale.findings] == [
        "the last attempt was not published: amount_range_max fails on 1 row(s) (email=(hidden))",
        "2 of 4 rows were rejected (50.0%); usually 0.0%",
        "2 of 4 rows broke amount_range_min (50.0%); usually 0.0%",
        "its last row of sales is 4d old; warn_after is 3d",
    ]
    assert {each.split()[0] for each in site.statements} <= {"SELECT", "WITH"}


@only_embedded
def test_a_loss_that_was_allowed_is_no_blocked_build(site, monkeypatch):
    specs = SPECS.replace("90d}", "90d, fail_above: 10%}")
    site.sql(SALES, "update ~bronze.sales set amount = -1 where amount = 4")
    with monkeypatch.context() as patched:
        patched.setattr("bloomery_core.runtime.runner.Runner.may_lose", lambda *_: "TRUE")
        site.build(specs)
    assert findings(site, specs=specs) == []

    site.sql("update ~bronze.sales set amount = -1 where amount = 3")
    with pytest.raises(Blocked):
        site.build(specs)
    assert [kind for kind, _ in findings(site, specs=specs)] == ["blocked"]


@only_embedded
def test_specs_that_are_ahead_of_the_warehouse_are_no_error(site):
    site.sql(SALES)
    site.build(SPECS)
    rekeyed = SPECS.replace("key: [email]", "key: [id]") + "      id: int\n"
    assert [kind for kind, _ in findings(site, specs=rekeyed)] == ["unbuilt"]
