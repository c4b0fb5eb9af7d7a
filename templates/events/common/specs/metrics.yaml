# yaml-language-server: $schema=../.schemas/metrics.json
metrics_version: 1
# Fields that mean the same thing, so that metrics of different marts can meet on them.
dimensions:
  channel: [spend.network, session.utm_source, touch.utm_source]
  person: [event.visitor, session.visitor]
metrics:
  sessions: {grain: session, agg: count, additivity: additive}
  visitors: {grain: session, agg: count_distinct, expr: visitor, additivity: distinct_count}
  signups: &event
    grain: event
    agg: count
    additivity: additive
    filter: [{dimension: name, op: eq, values: [signup]}]
  purchases: {<<: *event, filter: [{dimension: name, op: eq, values: [purchase]}]}

  # The funnel: of those who reach a stage, the share who reach the next in time.
  signup_rate:
    format: percent
    additivity: non_additive
    conversion: {from: visitors, to: signups, by: person, window: 7 days}
  purchase_rate:
    format: percent
    additivity: non_additive
    conversion: {from: signups, to: purchases, by: person, window: 14 days}

  cost: {format: USD, grain: spend, agg: sum, expr: cost, additivity: additive, flow: true}
  attributed_signups: {grain: touch, agg: sum, expr: credit, additivity: additive}
  cost_per_signup:
    format: USD
    additivity: ratio
    ratio: {numerator: cost, denominator: attributed_signups, includes_zero_denominator: true}
