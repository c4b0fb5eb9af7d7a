MODEL (
  name bronze.shop_order_lines,
  kind SEED (path '$root/seeds/shop_order_lines.csv'),
  columns (order_id TEXT, line_number TEXT, sku TEXT, quantity TEXT, price_pence TEXT)
);
