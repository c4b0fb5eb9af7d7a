"""Sales and ad spend, with personal data, a secret, and text that looks like markup."""

MARKUP = "</title></svg><script>alert('x')</script>{{ 7*7 }}\"&amp;"
PRIVATE = ("ann@example.com", "bob@example.com", "1984-", "1991-", "s3cret")

SPECS = """
spec_version: 1
entities:
  sale:
    grain: one row per sale
    key: [id]
    source: sales
    fields:
      id: int
      day: date
      region: string
      note: string
      amount: decimal(12,2)
      extra: variant
      email: {type: string, classification: pii}
      born: {type: date, classification: pii}
      token: {type: string, classification: secret}
  ad:
    grain: one row per payment for ads
    key: [id]
    source: ads
    fields: {id: int, day: date, area: string, note: string, cost: int}
---
metrics_version: 1
calendar: {fiscal_year_start: february}
dimensions: {market: [sale.region, ad.area]}
metrics:
  revenue: &revenue
    {grain: sale, additivity: additive, agg: sum, expr: amount, label: Net <b>revenue</b>,
     format: EUR, description: What we took.}
  revenue_so_far: {<<: *revenue, label: So far, cumulative: {window: all}}
  sales: &sales {grain: sale, additivity: additive, agg: count}
  refunds: {<<: *sales, filter: [{dimension: amount, op: lt, values: [0]}]}
  refund_rate:
    additivity: non_additive
    format: percent
    derived: {expr: r / s, inputs: {r: {metric: refunds}, s: {metric: sales}}, mixed_inputs: true}
  buyers: {grain: sale, additivity: distinct_count, agg: count_distinct, expr: email}
  reachable: {<<: *sales, filter: [{dimension: email, op: is_null, values: [false]}]}
  first_email: {grain: sale, additivity: additive, agg: min, expr: email}
  shouted: {additivity: non_additive, derived: {expr: UPPER(e), inputs: {e: {metric: first_email}}}}
  anns_sales: {<<: *sales, filter: [{dimension: email, op: eq, values: [ann@example.com]}]}
  anns_again: {<<: *sales, expr: "CASE WHEN email = 'ann@example.com' THEN 1 END"}
  cost: {grain: ad, additivity: additive, agg: sum, expr: cost, format: number}
  cost_each: {additivity: ratio, ratio: {numerator: cost, denominator: sales}}
---
marts_version: 1
marts:
  sales:
    grain: sale
    base: sale
    fields: [id, day, region, note, amount, extra, email, born]
    flatten: [{date: day, role: sold, default: true}, {date: born, role: birth}]
    measures: [revenue, revenue_so_far, sales, refunds, buyers, reachable, first_email,
      anns_sales, anns_again]
  ads: {grain: ad, base: ad, flatten: [{date: day, role: paid}], measures: [cost]}
"""

SOURCES = f"""
create table bronze.sales as select *, 's3cret' as token from (values
  (1, date '2025-01-03', 'EU', 'plain', 1200.50, '[1]', 'ann@example.com', date '1984-05-06'),
  (2, date '2025-01-20', 'US', 'plain', 800, null, 'bob@example.com', date '1991-07-08'),
  (3, date '2025-02-11', 'EU', $${MARKUP}$$, -500, null, 'ann@example.com', date '1984-05-06'),
  (4, date '2025-04-02', 'EU', 'plain', 1000, null, null, null),
  (5, date '2025-05-09', null, 'plain', null, null, null, null)
) t(id, day, region, note, amount, extra, email, born);
create table bronze.ads as from (values
  (1, date '2025-01-01', 'EU', 'spring', 12000), (2, date '2025-04-01', 'APAC', 'fall', 300)
) t(id, day, area, note, cost)
"""
