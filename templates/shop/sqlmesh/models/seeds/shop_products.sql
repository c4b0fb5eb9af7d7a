MODEL (name bronze.shop_products, kind SEED (path '$root/seeds/shop_products.csv'));
