# yaml-language-server: $schema=../.schemas/entity_model.json
spec_version: 1
entities:
  order:
    description: An order in its latest state.
    grain: one row per order
    key: [order_id]
    source: {ref: shop_orders}
    exclude: [{from: "$.channel", op: eq, values: [test]}]
    # The shop sends an order again whenever it changes.
    dedupe: {keep: latest_by, field: updated_at, tie_break: [status]}
    # A row with a value that does not convert goes to silver.order__reject. Without this line it
    # would stop the build.
    quarantine: {retention: 90d}
    fields:
      order_id: {type: int, from: "$.id"}
      customer_id: {type: int, from: "$.customer", required: true}
      placed_at: timestamp
      updated_at: timestamp
      status:
        type: string
        transform: [trim, lower, {enum_map: {canceled: cancelled}}]
        quality:
          - {rule: in_set, values: [placed, shipped, delivered, cancelled], on_fail: quarantine}
      channel: string

  order_line:
    description: One product on an order.
    grain: one row per line of an order
    key: [order_id, line_number]
    source: {ref: shop_order_lines}
    quarantine: {retention: 90d}
    quality:
      - {rule: referential, via: line_of_order, on_missing: quarantine}
      - {rule: referential, via: line_of_product, on_missing: flag}
    fields:
      order_id: int
      line_number: int
      sku: {type: string, transform: [upper]}
      quantity:
        type: int
        quality: [{rule: range, min: 1, on_fail: quarantine}]
      price:
        type: decimal(12,2)
        description: For one item, in pounds.
        from: "$.price_pence"
        transform: [to_int, {divide: 100}]
      amount: {type: "decimal(12,2)", expr: quantity * price}

relationships:
  - {name: order_of_customer, from: order, to: customer, via: {customer_id: customer_id}, cardinality: many_to_one}
  - {name: line_of_order, from: order_line, to: order, via: {order_id: order_id}, cardinality: many_to_one}
  - {name: line_of_product, from: order_line, to: product, via: {sku: sku}, cardinality: many_to_one}
