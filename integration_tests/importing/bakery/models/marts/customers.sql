with orders as (select * from {{ ref('orders') }})
select
    c.customer_id,
    c.tier,
    split_part(c.full_name, ' ', 2) as last_name,
    count(orders.order_id) as order_count,
    avg(orders.shipping) as average_shipping,
    cast(sum(orders.shipping) as smallint) as rounded_shipping,
    null as segment
from {{ ref('stg_customers') }} as c
left join orders on orders.customer_id = c.customer_id
group by 1, 2, 3
