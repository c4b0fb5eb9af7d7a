catalog_version: 1
vertical: shop
canonical_fields:
  unit_price:
    id: cf_1
    entity: line
    type: decimal(12,2)
    unit: currency
    tax_basis: net
    recipes:
      - {id: plain, requires: [unit_price]}
      - {id: from_total, requires: [total, quantity], types: {total: "decimal(11,2)"}, expr: "total / quantity"}
  quantity: {entity: line, type: int, unit: count}
  cost:
    entity: line
    type: decimal(9,2)
    recipes: [{id: landed, requires: [cost]}, {id: listed, requires: [cost]}]
  tax: {entity: line, type: "decimal(8,2)"}
date_dimension: {start_year: 2020, end_year: 2030}
---
spec_version: 1
entities:
  customer:
    grain: one row per customer
    key: [customer_id]
    source: raw_customers
    scd: type2
    fields:
      customer_id: {type: int, from: "$.id"}
      region: {type: string, transform: [trim]}
      credit: decimal(6,2)
  order:
    grain: one row per order
    key: [order_id]
    source: raw_orders
    materialization: incremental_by_key
    unmapped: ["$._ingested_at", "$._source_row_id"]
    quarantine: {retention: 30d}
    quality:
      - {rule: expression, name: dated, expr: "placed > '2000-01-01'", on_fail: quarantine}
    fields:
      order_id: int
      customer_id: int
      placed: date
      note: string
      status: {type: string, quality: [{rule: in_set, values: [open, paid], on_fail: quarantine}]}
      is_paid: {type: bool, expr: "status = 'paid'"}
  line:
    grain: one row per line
    key: [line_id]
    quarantine: {retention: 60d}
    quality:
      - {rule: referential, via: line_order, on_missing: quarantine}
    fields:
      line_id: string
      order_id: {type: int}
      quantity: {type: int, canonical: quantity}
      unit_price: {type: "decimal(12,2)", canonical: unit_price}
      cost: {type: "decimal(9,2)", canonical: cost}
relationships:
  - {name: line_order, from: line, to: order, via: {order_id: order_id}, cardinality: many_to_one}
  - {name: buyer, from: order, to: customer, via: {customer_id: customer_id}, cardinality: many_to_one}
---
mapping_version: 1
source: raw_lines
target: line
unmapped: [$.card]
key: {line_id: {from: "$.line"}}
fields:
  order_id: {from: "$.order"}
  quantity: {from: "$.qty", quality: [{rule: range, min: 1, max: 99, on_fail: quarantine}]}
  unit_price: {recipe: from_total, from: {total: "$.total", quantity: "$.qty"}}
---
metrics_version: 1
metrics:
  revenue: {id: m_1, requires: [unit_price, quantity], grain: line, agg: sum, expr: "unit_price * quantity", additivity: additive}
  line_count: {grain: line, agg: count, expr: line_id, additivity: additive}
  per_line: {additivity: ratio, ratio: {numerator: revenue, denominator: line_count}}
  northern_orders: {grain: order, agg: count, expr: order_id, additivity: additive, filter: [{dimension: c_region, op: eq, values: [north]}]}
  outlay: {requires: [cost, tax], grain: line, agg: sum, expr: "cost + tax", additivity: additive}
  outlay_per_line: {additivity: ratio, ratio: {numerator: outlay, denominator: line_count}}
---
marts_version: 1
marts:
  lines:
    grain: line
    base: line
    flatten:
      - {via: line_order, prefix: o_}
      - {date: o_placed, role: sold}
    measures: [revenue, line_count]
  orders:
    grain: order
    base: order
    flatten:
      - {via: buyer, prefix: c_, as_of: placed}
      - {date: placed, role: ordered}
      - {summarize: line_order, columns: {units: {agg: sum, expr: quantity}}}
    measures: [northern_orders]
rollups:
  monthly: {of: lines, keep: [sold_month], measures: [revenue]}
---
exposures_version: 1
exposures:
  board: {kind: dashboard, owner: finance, depends_on: {metrics: [per_line]}}
  crm_sync: {kind: application, owner: sales, depends_on: {marts: [orders]}}
