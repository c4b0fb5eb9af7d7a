MODEL (name bronze.ads_spend, kind SEED (path '$root/seeds/ads_spend.csv'));
