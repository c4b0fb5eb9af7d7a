models:
  - name: stg_customers
    description: People who buy bread. {{ '{{ not Jinja }}' }}
    config:
      meta: {owner: crm@example.com}
      tags: [people]
    columns:
      - name: customer_id
        description: Given by the till.
        tests: [unique, not_null]
      - name: email
        tests:
          - not_null: {config: {severity: warn}}
          - unique
  - name: stg_orders
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: status
        data_tests:
          - accepted_values:
              arguments: {values: [open, shipped, returned]}
      - name: customer_id
        data_tests:
          - relationships:
              arguments: {to: "ref('stg_customers')", field: customer_id}
