"""An erasure takes no row out of a total."""

import pytest

from tests.steps.projects import built, refusal

SPECS = """\
spec_version: 1
entities:
  person:
    grain: a person
    key: [id]
    source: people
    erasures: {source: requests, key: {id: $.who}}
    fields:
      id: int
      email: {type: string, classification: pii}
      is_staff: {type: bool, expr: "email LIKE '%@us'", classification: internal}
  sale:
    grain: a sale
    key: [id]
    source: sales
    fields: {id: int, who: int, email: {type: string, classification: pii}, day: date, amount: int}
    SALE
relationships:
  - {name: buyer, from: sale, to: person, via: {who: id}, cardinality: many_to_one}
  - {name: mailed, from: sale, to: person, via: {email: email}, cardinality: many_to_one}
---
metrics_version: 1
metrics:
  revenue: {grain: sale, agg: sum, expr: amount, additivity: additive}
---
marts_version: 1
marts:
  wide:
    base: sale
    flatten: [{via: buyer, prefix: p_}, {date: day, role: sold}]
    columns: {is_ours: {expr: "p_email LIKE '%@us'", classification: internal}}
  sales: {base: wide, where: "WHERE", measures: [revenue]}
"""
ROWS = """
CREATE TABLE bronze.requests AS SELECT 1 AS who;
CREATE TABLE bronze.people AS FROM (VALUES (1, 'a@x'), (2, 'b@x')) t(id, email);
CREATE TABLE bronze.sales AS FROM (VALUES
  (1, 1, 'a@x', '2024-01-01', 10), (2, 2, 'b@x', '2024-01-01', 20)) t(id, who, email, day, amount)
"""
RULE = (
    "quarantine: {{retention: 9d}}\n    quality: [{{rule: referential, via: {}, on_missing: {}}}]"
)
ERASED_TOO = "\n    erasures: {source: requests, key: {who: $.who}}"


def specs(where="amount > 0", sale=""):
    return SPECS.replace("WHERE", where).replace("SALE", sale)


@pytest.mark.parametrize(
    "written",
    [
        specs("NOT p_is_staff"),
        specs("p_email IS NULL OR p_email NOT LIKE '%@us'"),
        specs("NOT COALESCE(is_ours, FALSE)"),
        specs(sale=RULE.format("buyer", "quarantine")),
        specs(sale=RULE.format("mailed", "flag")),
        specs(sale=RULE.format("mailed", "quarantine") + ERASED_TOO),
    ],
    ids=["field", "is_null", "coalesce", "by_key", "flag", "erased_too"],
)
def test_the_total_holds(written):
    assert built(written, {}, ROWS).fetch("SELECT SUM(amount) FROM gold.mart_sales") == [(30,)]


@pytest.mark.parametrize(
    ("written", "line"),
    [
        (specs("p_email NOT LIKE '%@us'"), "where:"),
        (specs("NOT is_ours"), "where:"),
        (specs(sale=RULE.format("mailed", "quarantine")), "referential"),
        (specs(sale=RULE.format("mailed", "unknown_member")), "referential"),
    ],
    ids=["where", "computed", "quarantine", "unknown_member"],
)
def test_what_would_drop_an_erased_persons_rows_is_refused(written, line):
    failure, found = refusal(written, {})
    assert "an erasure" in failure.message
    assert line in found
