"""A small shop, to which each test adds a metric, an entity or a step."""

import yaml

from bloomery_core.base.errors import BloomeryError
from tests.steps.projects import compiled, manifest

SHOP = """\
spec_version: 1
entities:
  customer:
    grain: a customer
    key: [id]
    source: customers
    grants: {select: [crm, finance]}
    fields:
      id: int
      joined: date
      credit: int
      tier: {type: string, classification: internal}
      email: {type: string, classification: pii}
  account:
    grain: an account
    key: [id]
    source: accounts
    fields: {id: int, logins: int, token: {type: string, classification: secret}}
  tariff: {grain: a tariff, key: [id], source: tariffs, scd: type2, fields: {id: int, price: int}}
  rate: {grain: a currency, key: [code], source: rates, fields: {code: string, euros: float}}
  sale:
    grain: a sale
    key: [id]
    source: sales
    fields:
      id: int
      customer_id: int
      day: date
      status: string
      shipping: int
      is_big: {type: int, expr: CASE WHEN shipping > 9 THEN 1 ELSE 0 END}
      cur: string
      paid: {type: "decimal(12,2)", currency_in: {column: cur}}
      in_yen: {type: "decimal(12,2)", expr: "CASE WHEN cur = 'JPY' THEN paid END"}
      owed: {type: "decimal(13,2)", expr: -paid}
      fee: {type: "decimal(12,2)", currency_in: EUR}
      duty: {type: "decimal(12,2)", currency_in: USD}
  line:
    grain: a line
    key: [sale_id, n]
    source: lines
    fields: {sale_id: int, n: int, tariff_id: int, qty: int, amount: int}
relationships:
  - {name: buyer, from: sale, to: customer, via: {customer_id: id}, cardinality: many_to_one}
  - {name: of_sale, from: line, to: sale, via: {sale_id: id}, cardinality: many_to_one}
  - {name: priced, from: line, to: tariff, via: {tariff_id: id}, cardinality: many_to_one}
  - {name: in_euros, from: sale, to: rate, via: {cur: code}, cardinality: many_to_one}
  - {name: login, from: customer, to: account, via: {id: id}, cardinality: one_to_one}
"""
FLATTEN = {
    "line": """[{via: of_sale, prefix: s_}, {via: priced, prefix: t_, as_of: s_day},
        {via: buyer, prefix: c_}, {date: s_day, role: sold}]""",
    "sale": "[{via: in_euros, prefix: r_}, {date: day, role: sold}]",
    "customer": """[{date: joined, role: joined}, {via: login, prefix: a_, fields: [logins]},
        {summarize: buyer, columns: {total: {agg: sum, expr: shipping}, n: {agg: count, expr: "*"},
        mean: {agg: avg, expr: shipping}, mid: {agg: median, expr: shipping},
        days: {agg: count_distinct, expr: day}, most: {agg: max, expr: paid},
        eur: {agg: sum, expr: paid, where: cur = 'EUR'},
        jpy: {agg: sum, expr: paid, where: cur = 'JPY'}}}]""",
}


def entities(**written):
    listed = "".join(f"  {name}: {text}\n" for name, text in written.items())
    return f"---\nspec_version: 1\nentities:\n{listed}"


def marts(text):
    return f"---\nmarts_version: 1\nmarts: {text}\n"


def measured(grain, expr, keys="", agg="sum", flatten=None):
    """The metric `m`, on the mart `wide`."""
    additivity = "non_additive" if agg in ("avg", "median", "percentile") else "additive"
    metric = {"grain": grain, "agg": agg, "expr": expr, "additivity": additivity}
    metrics = {"metrics_version": 1, "metrics": {"m": metric | yaml.safe_load(f"{{{keys}}}")}}
    steps = flatten or FLATTEN.get(grain, "[{date: day, role: dated}]")
    mart = f"{{wide: {{grain: {grain}, base: {grain}, flatten: {steps}, measures: [m]}}}}"
    return f"---\n{yaml.safe_dump(metrics)}{marts(mart)}"


def step(body, key=None, **produces):
    """The specs and the files of the SQL step `made`."""
    wiring = "---\nsteps_version: 1\nsteps: [{use: made@1, outputs: {out: made}}]\n"
    return wiring, {"made.yaml": manifest("made", "sql_model", produces, key), "made.sql": body}


def shop(more="", files=None):
    return compiled(SHOP + more, files or {})


def codes(more="", files=None):
    """Those of the refusals, each of which has a place and a fix."""
    try:
        shop(more, files)
    except BloomeryError as error:
        failures = error.failures
    else:
        return ""
    assert all(each.at.line and each.hint for each in failures), failures
    return " ".join(each.code for each in failures)
