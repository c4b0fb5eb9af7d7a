with orders as (select * from {{ ref('stg_orders') }}),
paid as (select * from {{ ref('paid') }}),

final as (
    select
        orders.*,
        paid.amount,
        paid.card_amount,
        row_number() over (partition by customer_id order by placed_at desc) as recency,
        {{ dbt.date_trunc('month', 'placed_on') }} as placed_month
    from orders
    left join paid using (order_id)
)

select * from final
