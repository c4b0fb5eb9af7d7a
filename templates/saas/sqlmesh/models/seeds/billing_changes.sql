MODEL (name bronze.billing_changes, kind SEED (path '$root/seeds/billing_changes.csv'));
