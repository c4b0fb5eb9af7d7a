# yaml-language-server: $schema=../.schemas/tests.json
tests_version: 1
# `bloomery test` runs these in memory. A column that a row leaves out is NULL.
tests:
  a_deletion_ends_the_last_version:
    given:
      billing_changes:
        - &first {op: insert, committed_at: 2025-01-10, subscription_id: 1, account_id: 7, fee_cents: 4900}
        - &second {op: insert, committed_at: 2025-01-12, subscription_id: 2, account_id: 8, fee_cents: 900}
    expect:
      subscription: [{fee: 49, valid_to: null}, {fee: 9, valid_to: null}]
    then:
      - given:
          billing_changes: [*first, *second, {op: delete, committed_at: 2025-03-05, subscription_id: 1}]
        expect:
          subscription: [{fee: 49, valid_to: 2025-03-05}, {fee: 9, valid_to: null}]

  revenue_moves_with_the_fee_at_each_months_end:
    run_date: 2025-03-31
    # An entity can be given too. It then stands in for its source.
    given:
      subscription:
        - {subscription_id: 1, account_id: 7, fee: 49, valid_from: 2025-01-10, valid_to: 2025-02-20}
        - {subscription_id: 1, account_id: 7, fee: 199, valid_from: 2025-02-20, valid_to: 2025-03-05}
    metrics:
      - metrics: [net_new_revenue]
        by: [month, movement]
        rows: [[2025-01-01, new, 49], [2025-02-01, expansion, 150], [2025-03-01, churn, -199]]
