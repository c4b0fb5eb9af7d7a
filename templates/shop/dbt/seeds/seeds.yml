# Every column is text, as a loader would land it. The specs say what each one means.
seeds:
  - name: crm_customers
    config:
      column_types:
        customer_id: varchar
        name: varchar
        email: varchar
        segment: varchar
        country: varchar
        changed_at: varchar
  - name: shop_order_lines
    config:
      column_types:
        order_id: varchar
        line_number: varchar
        sku: varchar
        quantity: varchar
        price_pence: varchar
  - name: shop_orders
    config:
      column_types:
        id: varchar
        customer: varchar
        placed_at: varchar
        updated_at: varchar
        status: varchar
        channel: varchar
  - name: shop_products
    config:
      column_types:
        sku: varchar
        name: varchar
        category: varchar
