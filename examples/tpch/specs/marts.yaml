marts_version: 1
marts:
  line_items:
    grain: line_item
    base: line_item
    flatten:
      - {via: order_of_line, prefix: order_}
      - {via: customer_of_order, prefix: customer_}
      - {via: part_of_line, prefix: part_}
      - {via: supplier_of_line, prefix: supplier_}
      - {via: nation_of_supplier, prefix: nation_}
      - {via: region_of_nation, prefix: region_}
      - {date: order_placed_on, role: ordered}
      - {date: ship_date, role: shipped}
      - {date: receipt_date, role: received}
    measures:
      - quantity_sold
      - base_price
      - revenue
      - charge
      - average_quantity
      - average_price
      - average_discount
      - line_count
      - local_revenue
      - discount_given
      - late_urgent_lines
      - late_other_lines
      - promotion_revenue
      - revenue_so_far
      - high_price
