MODEL (name bronze.crm_customers, kind SEED (path '$root/seeds/crm_customers.csv'));
