sources:
  - name: shop
    schema: raw
    tables:
      - {name: customers, identifier: raw_customers}
      - name: orders
        identifier: raw_orders
        config:
          loaded_at_field: placed_at
          freshness: {warn_after: {count: 1, period: day}}
