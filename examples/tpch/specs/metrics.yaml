metrics_version: 1
metrics:
  # Q1
  quantity_sold: {grain: line_item, additivity: additive, agg: sum, expr: quantity}
  base_price: {grain: line_item, additivity: additive, agg: sum, expr: price}
  revenue: {grain: line_item, additivity: additive, agg: sum, expr: price * (1 - discount)}
  charge: {grain: line_item, additivity: additive, agg: sum, expr: price * (1 - discount) * (1 + tax)}
  average_quantity: {grain: line_item, additivity: non_additive, agg: avg, expr: quantity}
  average_price: {grain: line_item, additivity: non_additive, agg: avg, expr: price}
  average_discount: {grain: line_item, additivity: non_additive, agg: avg, expr: discount}
  line_count: {grain: line_item, additivity: additive, agg: count}

  # Q5
  local_revenue:
    description: Revenue from customers in their supplier's nation.
    grain: line_item
    additivity: additive
    agg: sum
    expr: price * (1 - discount)
    filter: [{dimension: customer_nation_key, op: eq, column: supplier_nation_key}]

  # Q6
  discount_given: {grain: line_item, additivity: additive, agg: sum, expr: price * discount}

  # Q12
  late_urgent_lines:
    description: Lines of urgent orders that were shipped in time, and still arrived late.
    grain: line_item
    additivity: additive
    agg: sum
    expr: CASE WHEN order_priority IN ('1-URGENT', '2-HIGH') THEN 1 ELSE 0 END
    filter: &late
      - {dimension: ship_date, op: lt, column: commit_date}
      - {dimension: commit_date, op: lt, column: receipt_date}
  late_other_lines:
    description: The same, of all other orders.
    grain: line_item
    additivity: additive
    agg: sum
    expr: CASE WHEN order_priority IN ('1-URGENT', '2-HIGH') THEN 0 ELSE 1 END
    filter: *late

  # Q14
  promotion_revenue:
    grain: line_item
    additivity: additive
    agg: sum
    expr: CASE WHEN part_type LIKE 'PROMO%' THEN price * (1 - discount) ELSE 0 END
  promotion_percent:
    additivity: non_additive
    derived:
      expr: 100 * promoted / total
      inputs: {promoted: {metric: promotion_revenue}, total: {metric: revenue}}

  # Beyond the benchmark
  revenue_share:
    additivity: ratio
    format: percent
    ratio: {numerator: revenue, denominator: {metric: revenue, ignore: [ship_mode]}}
  revenue_so_far:
    {grain: line_item, additivity: additive, agg: sum, expr: price * (1 - discount), cumulative: {window: all}}
  high_price: {grain: line_item, additivity: non_additive, agg: percentile, p: 0.9, expr: price}
