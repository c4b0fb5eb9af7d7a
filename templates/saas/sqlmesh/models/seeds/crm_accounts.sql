MODEL (name bronze.crm_accounts, kind SEED (path '$root/seeds/crm_accounts.csv'));
