# yaml-language-server: $schema=../.schemas/metrics.json
metrics_version: 1
metrics:
  # A balance: that of a quarter is its last month's, never the sum of three.
  recurring_revenue: &balance
    label: MRR
    format: USD
    grain: account_month
    agg: sum
    expr: mrr
    additivity: semi_additive
    semi_additive: {over: month, rule: last}
  net_new_revenue: &flow
    label: Net new MRR
    format: USD
    grain: account_month
    agg: sum
    expr: mrr - month_ago
    additivity: additive
    flow: true

  revenue_a_year_ago: {<<: *balance, label: MRR a year ago, expr: year_ago}
  revenue_kept: {<<: *balance, label: MRR kept, expr: "IF(year_ago > 0, mrr, 0)"}
  net_revenue_retention:
    description: What the customers of a year ago pay now, over what they paid then.
    format: percent
    additivity: ratio
    ratio: {numerator: revenue_kept, denominator: revenue_a_year_ago, includes_zero_denominator: true}

  accounts_at_risk:
    description: Accounts that were paying as a month began, once for each month.
    grain: account_month
    agg: count
    expr: NULLIF(month_ago, 0)
    additivity: additive
  accounts_lost:
    grain: account_month
    agg: count
    expr: CASE WHEN movement = 'churn' THEN 1 END
    additivity: additive
  churn_rate:
    description: The share of paying accounts that leave in a month.
    format: percent
    additivity: ratio
    ratio: {numerator: accounts_lost, denominator: accounts_at_risk}

  paying_accounts:
    grain: account_month
    agg: count_distinct
    expr: CASE WHEN mrr > 0 THEN account_id END
    additivity: distinct_count
  cohort_retention:
    description: By cohort and age, the share of a cohort's accounts that still pay.
    format: percent
    additivity: ratio
    ratio: {numerator: paying_accounts, denominator: {metric: paying_accounts, ignore: [age]}}
