# yaml-language-server: $schema=../.schemas/marts.json
marts_version: 1
marts:
  mrr:
    description: Each account in each month, with how its recurring revenue moved.
    base: account_month
    flatten:
      - {via: month_of_account, prefix: account_, fields: [name, segment]}
      - {date: month, role: billed}
    columns:
      cohort: MIN(CASE WHEN mrr > 0 THEN month END) OVER (PARTITION BY account_id)
      age: DATE_DIFF('month', cohort, month)
      month_ago: LAG(mrr, 1, 0) OVER (PARTITION BY account_id ORDER BY month)
      year_ago: LAG(mrr, 12, 0) OVER (PARTITION BY account_id ORDER BY month)
      movement: >-
        CASE
          WHEN mrr = month_ago THEN 'none'
          WHEN month = cohort THEN 'new'
          WHEN month_ago = 0 THEN 'reactivation'
          WHEN mrr = 0 THEN 'churn'
          WHEN mrr > month_ago THEN 'expansion'
          ELSE 'contraction'
        END
    measures:
      [recurring_revenue, net_new_revenue, revenue_a_year_ago, revenue_kept, paying_accounts,
       accounts_at_risk, accounts_lost]
