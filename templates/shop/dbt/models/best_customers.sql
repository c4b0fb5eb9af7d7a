-- A hand-written model reads a generated one like any other.
select customer_id, count(*) as orders, sum(total) as spent
from {{ ref('mart_orders') }}
where status <> 'cancelled'
group by customer_id
having sum(total) >= 100
