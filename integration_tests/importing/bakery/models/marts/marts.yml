models:
  - name: days
    time_spine: {standard_granularity_column: date_day}
    columns:
      - {name: date_day, granularity: day}
  - name: orders
    description: One row for each order.
    data_tests:
      - expression_is_true:
          arguments: {expression: shipping >= 0}
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: amount
        description: What was paid.
        data_tests:
          - not_null: {config: {where: "status <> 'open'"}}
      - name: customer_id
        data_tests:
          - relationships:
              arguments: {to: "ref('customers')", field: customer_id}
  - name: customers
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: order_count
        data_tests: [is_even]

semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: placed}
    entities:
      - {name: order_id, type: primary}
      - {name: customer, type: foreign, expr: customer_id}
    dimensions:
      - {name: placed, type: time, expr: placed_on, type_params: {time_granularity: day}}
      - {name: status, type: categorical}
      - {name: is_free, type: categorical, expr: shipping = 0}
    measures:
      - {name: shipping, agg: sum}
      - {name: order_count, agg: sum, expr: 1}
  - name: customers
    model: ref('customers')
    entities:
      - {name: customer, type: primary, expr: customer_id}
    dimensions:
      - {name: tier, type: categorical}

metrics:
  - {name: shipping_total, label: Shipping, type: simple, type_params: {measure: shipping}}
  - {name: order_total, label: Orders, type: simple, type_params: {measure: order_count}}
  - name: shipped_orders
    label: Shipped
    type: simple
    type_params: {measure: order_count}
    filter: "{{ Dimension('order_id__status') }} = 'shipped'"
  - name: gold_orders
    label: Gold
    type: simple
    type_params: {measure: order_count}
    filter: "{{ Dimension('customer__tier') }} = 'gold'"
  - name: shipped_share
    label: Share
    type: ratio
    type_params: {numerator: shipped_orders, denominator: order_total}
  - name: shipping_change
    label: Change
    type: derived
    type_params:
      expr: shipping_total - before
      metrics:
        - shipping_total
        - {name: shipping_total, alias: before, offset_window: 1 month}
  - {name: shipping_so_far, label: So far, type: cumulative, type_params: {measure: shipping}}

exposures:
  - name: morning_board
    type: dashboard
    owner: {name: Sales, email: sales@example.com}
    depends_on: ["ref('orders')", "ref('stg_customers')", "metric('shipped_share')"]
