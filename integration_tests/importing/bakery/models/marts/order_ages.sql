select order_id, placed_at < {{ dbt.current_timestamp() }} as is_past from {{ ref('orders') }}
