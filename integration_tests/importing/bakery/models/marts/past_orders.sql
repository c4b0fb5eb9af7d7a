select is_past, count(*) as orders from {{ ref('order_ages') }} group by 1
