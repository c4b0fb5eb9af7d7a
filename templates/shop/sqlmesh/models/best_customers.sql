-- A hand-written model reads a generated one like any other.
MODEL (name reports.best_customers, kind VIEW);

SELECT customer_id, COUNT(*) AS orders, SUM(total) AS spent
FROM gold.mart_orders
WHERE status <> 'cancelled'
GROUP BY customer_id
HAVING SUM(total) >= 100
