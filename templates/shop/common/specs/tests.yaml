# yaml-language-server: $schema=../.schemas/tests.json
tests_version: 1
# `bloomery test` runs these in memory. A column that a row leaves out is NULL.
tests:
  an_order_is_published_in_its_latest_state:
    given:
      shop_orders:
        - {id: 1, customer: 7, updated_at: 2025-01-01, status: placed}
        - {id: 1, customer: 7, updated_at: 2025-01-02, status: " Canceled"}
        - {id: 2, customer: 7, updated_at: 2025-01-02, status: placed, channel: test}
        - {id: 3, customer: 7, updated_at: 2025-01-02, status: lost}
    expect:
      order: [{order_id: 1, status: cancelled}]
      order__reject: [{key_values: {order_id: 3}, failed_rules: [status_in_set]}]

  a_new_segment_stops_the_build:
    given:
      crm_customers: [{customer_id: 7, segment: wholesale, changed_at: 2025-01-01}]
    blocked: [segment_assert_enum]

  revenue_leaves_out_cancelled_orders:
    # Entities can be given too. They then stand in for their sources.
    given:
      customer: [{customer_id: 7, segment: trade}]
      order:
        - {order_id: 1, customer_id: 7, placed_at: 2025-01-04, status: shipped}
        - {order_id: 2, customer_id: 7, placed_at: 2025-01-09, status: cancelled}
      order_line:
        - {order_id: 1, line_number: 1, amount: 10.50}
        - {order_id: 1, line_number: 2, amount: 4}
        - {order_id: 2, line_number: 1, amount: 99}
    metrics:
      - {metrics: [revenue, order_count], by: [customer_segment], rows: [[trade, 14.50, 1]]}
