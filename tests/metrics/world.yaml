spec_version: 1
entities:
  customer:
    grain: one row per customer
    key: [id]
    source: customers
    fields: {id: int, region: string, since: date}
  order:
    grain: one row per order
    key: [id]
    source: orders
    fields: {id: int, customer_id: int, day: date, status: string, is_gift: bool}
  line:
    grain: one row per order line
    key: [id]
    source: lines
    fields:
      id: int
      order_id: int
      shipped_on: date
      sku: string
      quantity: int
      price: decimal(12,2)
  stock:
    grain: one row per shelf and day
    key: [id]
    source: stocks
    fields: {id: int, shelf: string, site: string, day: date, units: int}
relationships:
  - {name: order_of_line, from: line, to: order, via: {order_id: id}, cardinality: many_to_one}
  - {name: buyer, from: order, to: customer, via: {customer_id: id}, cardinality: many_to_one}
---
metrics_version: 1
metrics:
  revenue: &revenue
    {grain: line, additivity: additive, agg: sum, expr: price * quantity}
  units_sold: {grain: line, additivity: additive, agg: sum, expr: quantity}
  thirds: {grain: line, additivity: additive, agg: sum, expr: quantity / 3}
  line_count: {grain: line, additivity: additive, agg: count}
  priced_lines: {grain: line, additivity: additive, agg: count, expr: price}
  top_price: {grain: line, additivity: additive, agg: max, expr: price}
  first_sku: {grain: line, additivity: additive, agg: min, expr: sku}
  skus: &skus {grain: line, additivity: distinct_count, agg: count_distinct, expr: sku}
  mean_price: {grain: line, additivity: non_additive, agg: avg, expr: price}
  middle_price: {grain: line, additivity: non_additive, agg: median, expr: price}
  eu_revenue: {<<: *revenue, filter: [{dimension: customer_region, op: eq, values: [EU]}]}
  odd_lines:
    grain: line
    additivity: additive
    agg: count
    filter: [{dimension: sku, op: in, values: ["{{ 7*7 }}", "it's\n  here"]}]
  order_count: {grain: order, additivity: additive, agg: count, expr: id}
  customer_count: {grain: customer, additivity: additive, agg: count, expr: id}

  unit_price:
    additivity: ratio
    ratio: {numerator: revenue, denominator: units_sold, includes_zero_denominator: true}
  order_value: {additivity: ratio, ratio: {numerator: revenue, denominator: order_count}}
  price_gap:
    additivity: non_additive
    derived: {expr: top - usual, inputs: {top: {metric: top_price}, usual: {metric: unit_price}}}

  week_revenue: {<<: *revenue, cumulative: {window: 7 days}}
  month_revenue: {<<: *revenue, cumulative: {window: 1 month, period_agg: first}}
  revenue_to_date: {<<: *revenue, cumulative: {grain_to_date: month}}
  usual_fortnight: {<<: *revenue, cumulative: {window: 2 weeks, period_agg: average}}
  recent_skus: {<<: *skus, cumulative: {window: 10 days}}
  growth:
    additivity: non_additive
    derived:
      expr: now - before
      inputs: {now: {metric: revenue}, before: {metric: revenue, offset: {window: 1 month}}}
  skus_last_week:
    additivity: non_additive
    derived: {expr: before, inputs: {before: {metric: skus, offset: {window: 1 week}}}}
  opening_revenue:
    additivity: non_additive
    derived: {expr: opening, inputs: {opening: {metric: revenue, offset: {to_grain: quarter}}}}
  last_month_to_date:
    additivity: non_additive
    derived: {expr: before, inputs: {before: {metric: revenue_to_date, offset: {window: 1 month}}}}
  earlier_growth:
    additivity: non_additive
    derived: {expr: before, inputs: {before: {metric: growth, offset: {window: 2 months}}}}

  stock_last: &stock
    grain: stock
    additivity: semi_additive
    agg: sum
    expr: units
    semi_additive: {over: day, rule: last}
  stock_first: {<<: *stock, semi_additive: {over: day, rule: first}}
  stock_avg: {<<: *stock, semi_additive: {over: day, rule: avg}}
  stock_min: {<<: *stock, semi_additive: {over: day, rule: min}}
  stock_max: {<<: *stock, semi_additive: {over: day, rule: max}}
  shelf_last: {<<: *stock, semi_additive: {over: day, rule: last, per: [shelf]}}
  shelf_first: {<<: *stock, semi_additive: {over: day, rule: first, per: [shelf, site]}}
  shelf_avg: {<<: *stock, semi_additive: {over: day, rule: avg, per: [shelf]}}
  shelf_max: {<<: *stock, semi_additive: {over: day, rule: max, per: [shelf]}}
  north_stock: {<<: *stock, filter: [{dimension: site, op: eq, values: [north]}]}
  stock_change:
    additivity: non_additive
    derived:
      expr: now - before
      inputs: {now: {metric: shelf_last}, before: {metric: shelf_last, offset: {window: 1 month}}}
---
marts_version: 1
marts:
  customers:
    grain: customer
    base: customer
    flatten: [{date: since, role: joined}]
    measures: [customer_count]
  orders:
    grain: order
    base: order
    flatten: [{via: buyer, prefix: buyer_}, {date: day, role: ordered}]
    measures: [order_count]
  lines:
    grain: line
    base: line
    flatten:
      - {via: order_of_line, prefix: parent_}
      - {via: buyer, prefix: customer_}
      - {date: parent_day, role: ordered}
      - {date: shipped_on, role: shipped}
    measures: [revenue, units_sold, thirds, line_count, priced_lines, top_price, first_sku, skus,
      mean_price, middle_price, eu_revenue, odd_lines, week_revenue, month_revenue,
      revenue_to_date, usual_fortnight, recent_skus]
  stocks:
    grain: stock
    base: stock
    flatten: [{date: day, role: counted}]
    measures: [stock_last, stock_first, stock_avg, stock_min, stock_max, shelf_last, shelf_first,
      shelf_avg, shelf_max, north_stock]
rollups:
  monthly:
    of: lines
    keep: [ordered_month, customer_region]
    measures: [revenue, units_sold, line_count, top_price, first_sku, eu_revenue, odd_lines]
  daily:
    of: lines
    keep: [ordered_day, parent_status, sku]
    measures: [revenue, priced_lines, thirds, eu_revenue]
