MODEL (name bronze.shop_order_lines, kind SEED (path '$root/seeds/shop_order_lines.csv'));
