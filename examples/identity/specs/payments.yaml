spec_version: 1
entities:
  payment:
    grain: one row per payment
    key: [payment_id]
    source: payments
    fields:
      payment_id: int
      system: string
      account_id: {type: string, from: $.account}
      paid_on: date
      amount: decimal(12,2)
relationships:
  - name: payment_link
    from: payment
    to: customer_link
    via: {system: system, account_id: account_id}
    cardinality: many_to_one
  - name: link_customer
    from: customer_link
    to: customer
    via: {customer_id: customer_id}
    cardinality: many_to_one
---
metrics_version: 1
metrics:
  revenue: {grain: payment, agg: sum, expr: amount, additivity: additive}
---
marts_version: 1
marts:
  payments:
    grain: payment
    base: payment
    flatten:
      - {via: payment_link, prefix: link_}
      - {via: link_customer, prefix: customer_}
      - {date: paid_on, role: paid}
    measures: [revenue]
