# yaml-language-server: $schema=../.schemas/marts.json
marts_version: 1
marts:
  orders:
    description: Each order, with its total and its customer as they were on that day.
    base: order
    flatten:
      - {via: order_of_customer, prefix: customer_, as_of: placed_at, fields: [name, segment, country]}
      - summarize: line_of_order
        columns:
          total: {agg: sum, expr: amount}
      - {date: placed_at, role: ordered}
    columns:
      is_repeat: ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY placed_at) > 1
    measures: [revenue, order_count, revenue_this_year]

  order_lines:
    description: Each line that was not cancelled, with its product and its order.
    base: order_line
    where: order_status <> 'cancelled'
    flatten:
      - {via: line_of_product, prefix: product_}
      - {via: line_of_order, prefix: order_}
      - {date: order_placed_at, role: ordered}
    measures: [items_sold]
