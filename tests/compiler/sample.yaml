# A valid project that uses nearly every key. Tests edit it, and mutate it at random.
catalog_version: 1
vertical: retail
canonical_fields:
  price: {entity: line, type: "decimal(10,2)", unit: currency, tax_basis: net, currency: EUR}
  rebate: {entity: line, type: "decimal(12,2)", unit: currency, tax_basis: net, currency: EUR}
  quantity: {entity: line, type: int, unit: count}
  shipping: {entity: order, type: "decimal(14,2)", unit: currency, tax_basis: gross, currency: EUR}
  line_total:
    entity: line
    type: decimal(14,2)
    id: total
    description: What a line is worth.
    unit: currency
    tax_basis: net
    currency: EUR
    recipes:
      - {id: as_given, requires: [given]}
      - {id: from_parts, requires: [price, quantity, rebate], expr: price * quantity - rebate}
      - {id: from_cents, requires: [cents], types: {cents: int}, expr: cents / 100}
canonical_relationships:
  - {from: line, to: order, via: order_id, cardinality: many_to_one}
metric_templates:
  line_sum: {grain: line, additivity: additive, agg: sum}
date_dimension: {start_year: 2020, end_year: 2030}
fx_rates: {relation: rates, from: base, to: quote, rate: rate, valid_from: since, valid_to: until}
---
spec_version: 1
entities:
  customer:
    grain: one row per customer
    key: [id]
    scd: type2
    source: customers
    owner: crm
    tags: [people]
    grants: {select: [analyst, support]}
    fields:
      id: string
      email: {type: string, classification: pii, transform: [trim, lower]}
      postcode: {type: string, determines: [city], assert: {regex: "^[0-9]"}}
      city: {type: string, renamed_from: town, description: Where they live.}
      referrer_id: string
  order:
    grain: one row per order
    key: [order_id]
    source: shop.orders
    partition_by: [days(placed_at)]
    arrival_lag: 2d
    unmapped: ["$._ingested_at", "$._load_id", "$._source_row_id", "$.card"]
    freshness: {warn_after: 6h, error_after: 1w}
    exclude: [{from: "$.is_test", op: eq, values: [true]}]
    dedupe: {keep: latest_by, field: placed_at, tie_break: [_load_id]}
    quarantine: {retention: 90d, redact: ["$.card"]}
    quality:
      - {rule: expression, name: sane_shipping, expr: shipping < 1000, on_fail: flag}
      - {rule: referential, via: order_of_customer, on_missing: unknown_member}
    fields:
      order_id: {type: int, from: "$.id"}
      customer_id: {type: string, required: true}
      placed_at: {type: timestamp, transform: [{parse_ts: ISO8601}, {to_utc: Europe/Oslo}]}
      currency:
        type: string
        quality:
          - {rule: length, min: 3, max: 3, on_fail: flag}
          - {rule: pattern, regex: "[A-Z]+", on_fail: flag}
          - {rule: charset, allow: [U+0020-U+007E], on_fail: flag}
          - {rule: normalize, form: nfc, on_fail: flag}
      status:
        type: string
        transform: [{enum_map: {P: paid, O: open}}]
        quality: [{rule: in_enum, on_fail: quarantine}]
      shipping:
        type: decimal(14,2)
        canonical: shipping
        currency_in: {column: currency}
        transform: [{to_decimal: [12, 2]}, {convert: [currency, EUR, placed_at]}]
      total: {type: "decimal(14,2)", assert: {min: 0, max: 100000, not_null: true}}
      is_paid: {type: bool, expr: "status = 'paid'"}
      channel: {type: string, value: web}
  line:
    grain: one row per line of an order
    key: [order_id, position]
    fields:
      order_id: int
      position: int
      sku: {type: string, required: true}
      quantity: {type: int, canonical: quantity}
      amount: {type: "decimal(14,2)", canonical: line_total}
  tariff:
    grain: one row per product
    key: [sku]
    scd: type2
    history: {changed_at: since}
    source: {ref: stg_tariffs}
    fields: {sku: string, since: date, list_price: float, details: variant}
relationships:
  - {name: order_of_customer, from: order, to: customer, via: {customer_id: id}, cardinality: many_to_one}
  - {name: line_of_order, from: line, to: order, via: {order_id: order_id}, cardinality: many_to_one}
  - {name: tariff_of_line, from: line, to: tariff, via: {sku: sku}, cardinality: many_to_one}
  - {name: referrer, from: customer, to: customer, via: {referrer_id: id}, cardinality: many_to_one}
reconcile:
  - {name: totals, left: sum(line.amount) by order_id, right: order.total, tolerance: "0.01", on_fail: flag}
coverage:
  - {name: has_lines, relationship: line_of_order, min: 1, on_fail: fail}
---
mapping_version: 1
source: web_orders
target: line
each: $.lines
key:
  order_id: {from: $.id}
  position: {from: "@index"}
fields:
  sku: {from: "@.sku"}
  quantity: {from: "@.qty", quality: [{rule: range, min: 1, on_fail: fail}]}
  amount:
    recipe: from_parts
    from: {price: "@.price", quantity: "@.qty", rebate: "@.rebate"}
    direct: "@.total"
---
mapping_version: 1
source: till_lines
target: line
ingestion: {ingested_at: $.synced, row_id: $.uid}
key:
  order_id: {from: $.receipt, transform: [{name: strip_prefix, args: [R]}, to_int]}
  position: {from: $.n}
fields:
  sku: {from: "$['Item Code']", quality: [{rule: in_set, values: [A1, B2], on_fail: flag}]}
  quantity: {value: 1}
  amount: {recipe: from_cents, from: {cents: $.cents}}
---
metrics_version: 1
metrics:
  revenue: {template: line_sum, expr: amount, id: sales}
  paid_revenue: {template: line_sum, expr: amount, filter: [{dimension: order_status, op: eq, values: [paid]}]}
  line_count: {grain: line, additivity: additive, agg: count, expr: sku}
  line_value: {additivity: ratio, ratio: {numerator: revenue, denominator: line_count}}
  weekly_revenue: {template: line_sum, expr: amount, cumulative: {window: 7 days}}
  growth:
    additivity: non_additive
    derived:
      expr: today - earlier
      inputs: {today: {metric: revenue}, earlier: {metric: revenue, offset: {window: 1 year}}}
---
marts_version: 1
marts:
  lines:
    grain: line
    base: line
    flatten:
      - {via: line_of_order, prefix: order_}
      - {via: order_of_customer, prefix: customer_, as_of: order_placed_at}
      - {via: tariff_of_line, prefix: tariff_, reading: current}
      - {date: order_placed_at, role: ordered, zone: Europe/Oslo}
    measures: [revenue, paid_revenue, line_count, weekly_revenue]
    grants: {select: [analyst]}
    cost_hint: 2
    assert:
      - {name: has_sales, measure: amount, agg: sum, by: [ordered_month], min: 0, on_fail: fail}
  customers:
    grain: customer
    base: customer
    reading: current
    flatten:
      - summarize: [line_of_order, order_of_customer]
        columns:
          spent: {agg: sum, expr: amount, where: quantity > 0}
rollups:
  monthly: {of: lines, keep: [ordered_month, sku], measures: [revenue]}
---
exposures_version: 1
exposures:
  board: {kind: dashboard, owner: finance, depends_on: {metrics: [growth], marts: [customers]}}
