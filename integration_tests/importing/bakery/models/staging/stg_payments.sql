select
    raw_payments.id as payment_id,
    order_id,
    method,
    -- whole euros on some engines
    cents / 100 as amount
from {{ ref('raw_payments') }}
