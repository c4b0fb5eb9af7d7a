with counted as (
    select *, count(*) over (partition by customer_id) as visits from {{ ref('visits') }}
)
select *, 1.0 / visits as share, 1000 * (1.0 / visits) as credit, 7 / visits as days
from counted
