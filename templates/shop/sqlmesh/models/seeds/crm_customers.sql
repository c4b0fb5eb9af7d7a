MODEL (
  name bronze.crm_customers,
  kind SEED (path '$root/seeds/crm_customers.csv'),
  columns (customer_id TEXT, name TEXT, email TEXT, segment TEXT, country TEXT, changed_at TEXT)
);
