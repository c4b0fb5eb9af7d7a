with source as (select * from {{ source('shop', 'orders') }})
select
    id as order_id,
    customer as customer_id,
    cast(placed_at as date) as placed_on,
    placed_at,
    status,
    {{ euros('shipping_cents') }} as shipping
from source
