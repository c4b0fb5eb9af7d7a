MODEL (name bronze.shop_orders, kind SEED (path '$root/seeds/shop_orders.csv'));
