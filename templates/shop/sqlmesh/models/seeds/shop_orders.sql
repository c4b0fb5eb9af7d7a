MODEL (
  name bronze.shop_orders,
  kind SEED (path '$root/seeds/shop_orders.csv'),
  columns (id TEXT, customer TEXT, placed_at TEXT, updated_at TEXT, status TEXT, channel TEXT)
);
