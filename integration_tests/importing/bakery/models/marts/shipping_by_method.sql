select p.method, sum(o.shipping) as shipping
from {{ ref('stg_orders') }} as o
join {{ ref('stg_payments') }} as p on p.order_id = o.order_id
group by p.method
