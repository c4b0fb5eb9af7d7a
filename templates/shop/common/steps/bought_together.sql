-- How many orders hold each pair of products.
SELECT a.sku, b.sku AS with_sku, COUNT(DISTINCT a.order_id) AS orders
FROM order_line AS a
JOIN order_line AS b ON b.order_id = a.order_id AND b.sku > a.sku
GROUP BY a.sku, b.sku
