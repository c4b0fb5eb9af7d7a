with source as (
    select * from {{ source('shop', 'customers') }}
),

renamed as (
    select id as customer_id, name as full_name, lower(email) as email, tier
    from source
)

select * from renamed
