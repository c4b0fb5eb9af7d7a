# yaml-language-server: $schema=../.schemas/metrics.json
metrics_version: 1
metrics:
  revenue: &revenue
    description: What the orders that were not cancelled came to.
    format: GBP
    grain: order
    agg: sum
    expr: total
    additivity: additive
    filter: &not_cancelled [{dimension: status, op: ne, values: [cancelled]}]

  order_count:
    description: Orders that were not cancelled.
    grain: order
    agg: count
    expr: order_id
    additivity: additive
    filter: *not_cancelled

  # A ratio is divided after its parts are summed, so it is right at every grain.
  average_order_value:
    format: GBP
    additivity: ratio
    ratio: {numerator: revenue, denominator: order_count}

  revenue_this_year:
    <<: *revenue
    description: Revenue since the first of January.
    cumulative: {grain_to_date: year}

  items_sold: {grain: order_line, agg: sum, expr: quantity, additivity: additive}

---
# yaml-language-server: $schema=../.schemas/exposures.json
exposures_version: 1
exposures:
  # `bloomery plan` names this dashboard when an edit would change its numbers.
  monthly_trading:
    kind: dashboard
    owner: finance@example.com
    depends_on: {metrics: [revenue, average_order_value], marts: [order_lines]}
