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
      packed_at: timestamp
      scanned_at: timestamp
      currency: string
      fee: {type: int, currency_in: {column: currency}}
  stock:
    grain: one row per shelf and day
    key: [id]
    source: stocks
    fields: {id: int, shelf: string, site: string, day: date, opened_on: date, units: int}
  visit:
    grain: one row per visit
    key: [id]
    source: visits
    fields: {id: int, visitor: int, seen_at: timestamp, place: string, kind: string, seconds: int}
relationships:
  - {name: order_of_line, from: line, to: order, via: {order_id: id}, cardinality: many_to_one}
  - {name: buyer, from: order, to: customer, via: {customer_id: id}, cardinality: many_to_one}
---
metrics_version: 1
calendar: {fiscal_year_start: february, pattern: 4-5-4}
dimensions:
  area: [customer.region, visit.place]
  shopper: [customer.id, order.customer_id, visit.visitor]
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
  unpaid_revenue: {<<: *revenue, filter: [{dimension: parent_status, op: ne, values: [paid]}]}
  abroad_revenue: {<<: *revenue, filter: [{dimension: customer_region, op: not_in, values: [EU, US]}]}
  early_revenue: {<<: *revenue, filter: [{dimension: packed_at, op: lte, values: [2024-03-10]}]}
  late_revenue: {<<: *revenue, filter: [{dimension: scanned_at, op: gt, values: [2024-01-31]}]}
  waiting_revenue: {<<: *revenue, filter: [{dimension: packed_at, op: ne, column: shipped_on}]}
  fees: &fees {grain: line, additivity: additive, agg: sum, expr: fee}
  mean_fee: {<<: *fees, additivity: non_additive, agg: avg}
  major_fees: {<<: *fees, filter: [{dimension: currency, op: in, values: [EUR, USD]}]}
  euro_fees: {<<: *fees, filter: [{dimension: currency, op: eq, values: [EUR]}]}
  fees_to_date: {<<: *fees, cumulative: {grain_to_date: month}}
  fee_per_line: {additivity: ratio, ratio: {numerator: fees, denominator: line_count}}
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
  price_last_week:
    additivity: non_additive
    derived: {expr: before, inputs: {before: {metric: price_gap, offset: {window: 1 week}}}}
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
  dated_shelves:
    <<: *stock
    semi_additive: {over: day, rule: last, per: [shelf]}
    filter: [{dimension: day, op: is_null, values: [false]}]
  north_stock: {<<: *stock, filter: [{dimension: site, op: eq, values: [north]}]}
  stock_change:
    additivity: non_additive
    derived:
      expr: now - before
      inputs: {now: {metric: shelf_last}, before: {metric: shelf_last, offset: {window: 1 month}}}

  visit_count: &visits {grain: visit, additivity: additive, agg: count, label: Visits, format: number}
  looks: {<<: *visits, filter: [{dimension: kind, op: eq, values: [look]}]}
  buys: {<<: *visits, filter: [{dimension: kind, op: eq, values: [buy]}]}
  slow_visit: &slow {grain: visit, additivity: non_additive, agg: percentile, p: 0.9, expr: seconds}
  low_price: {grain: line, additivity: non_additive, agg: percentile, p: 0.125, expr: price}
  slow_lately: {<<: *slow, cumulative: {window: 7 days}}
  slow_ever: {<<: *slow, cumulative: {window: all}}
  revenue_ever: {<<: *revenue, cumulative: {window: all}}
  skus_ever: {<<: *skus, cumulative: {window: all}}
  visits_ever: {<<: *visits, cumulative: {window: all}}
  opening_visits: {<<: *visits, cumulative: {window: all, period_agg: first}}
  fiscal_revenue: {<<: *revenue, cumulative: {grain_to_date: fiscal_month}}
  revenue_per_visit: {additivity: ratio, ratio: {numerator: revenue, denominator: visit_count}}
  idle_looks:
    additivity: non_additive
    mixed_inputs: true
    derived: {expr: looks - buys, inputs: {looks: looks, buys: buys}}
  home_per_buy:
    additivity: ratio
    format: EUR
    ratio: {numerator: eu_revenue, denominator: buys, mixed_inputs: true}
  orders_over_visits_before:
    additivity: non_additive
    mixed_inputs: true
    derived:
      expr: now - before
      inputs: {now: order_count, before: {metric: visit_count, offset: {window: 1 fiscal_month}}}
  orders_over_last_weeks_visits:
    additivity: non_additive
    mixed_inputs: true
    derived:
      expr: now - before
      inputs: {now: order_count, before: {metric: visit_count, offset: {window: 1 week}}}
  area_share:
    additivity: ratio
    format: percent
    ratio: {numerator: line_count, denominator: {metric: line_count, ignore: [area]}}
  sku_share:
    additivity: ratio
    ratio: {numerator: skus, denominator: {metric: skus, ignore: [area, sku]}}
  month_share:
    additivity: non_additive
    derived: {expr: a / b, inputs: {a: revenue, b: {metric: revenue, ignore: [month]}}}
  share_ever:
    additivity: ratio
    ratio: {numerator: visits_ever, denominator: {metric: visits_ever, ignore: [area]}}
  share_before:
    additivity: non_additive
    derived: {expr: a, inputs: {a: {metric: area_share, offset: {window: 1 month}}}}
  orders_each:
    additivity: ratio
    ratio: {numerator: order_count, denominator: {metric: customer_count, ignore: [ordered]}}
  look_to_buy: {additivity: ratio, conversion: {from: looks, to: buys, by: shopper, window: 245 hours}}
  visit_to_order:
    additivity: ratio
    conversion: {from: visit_count, to: order_count, by: shopper, window: 1 week}
  join_to_buy:
    additivity: ratio
    conversion: {from: customer_count, to: buys, by: shopper, window: 1 month}
  conversion_lift:
    additivity: non_additive
    derived: {expr: a - b, inputs: {a: look_to_buy, b: {metric: look_to_buy, ignore: [area]}}}
  conversion_before:
    additivity: non_additive
    derived: {expr: a, inputs: {a: {metric: visit_to_order, offset: {window: 1 week}}}}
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
      - {date: parent_day, role: ordered, default: true}
      - {date: shipped_on, role: shipped}
      - {date: packed_at, role: packed, zone: America/New_York}
    measures: [revenue, units_sold, thirds, line_count, priced_lines, top_price, first_sku, skus,
      mean_price, middle_price, eu_revenue, odd_lines, week_revenue, month_revenue,
      revenue_to_date, usual_fortnight, recent_skus, unpaid_revenue, abroad_revenue,
      early_revenue, late_revenue, waiting_revenue, fees, mean_fee, major_fees, euro_fees,
      fees_to_date, low_price, revenue_ever, skus_ever, fiscal_revenue]
  stocks:
    grain: stock
    base: stock
    flatten: [{date: day, role: counted}, {date: opened_on, role: opened}]
    measures: [stock_last, stock_first, stock_avg, stock_min, stock_max, shelf_last, shelf_first,
      shelf_avg, shelf_max, dated_shelves, north_stock]
  visits:
    grain: visit
    base: visit
    flatten: [{date: seen_at, role: seen, zone: America/New_York}]
    measures: [visit_count, looks, buys, slow_visit, slow_lately, slow_ever, visits_ever,
      opening_visits]
rollups:
  traffic: {of: visits, keep: [seen_day, place], measures: [visit_count, looks, buys]}
  monthly:
    of: lines
    keep: [ordered_month, customer_region]
    measures: [revenue, units_sold, line_count, top_price, first_sku, eu_revenue, odd_lines,
      unpaid_revenue, early_revenue]
  daily:
    of: lines
    keep: [ordered_day, parent_status, sku]
    measures: [revenue, priced_lines, thirds, eu_revenue]
  packing: {of: lines, keep: [packed_at, currency], measures: [revenue, fees, euro_fees, line_count]}
