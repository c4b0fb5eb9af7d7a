with spread as (
    select months.date_month, plans.customer_id, plans.fee as mrr
    from {{ ref('months') }}
    join {{ ref('plans') }} on months.date_month >= plans.starts and months.date_month < plans.ends
)
select
    {{ row_hash(['date_month', 'customer_id']) }} as id,
    *,
    mrr - coalesce(lag(mrr) over (partition by customer_id order by date_month), 0) as change,
    {{ dbt.dateadd('month', 1, 'date_month') }} as next_month
from spread
