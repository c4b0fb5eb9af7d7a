select cast(date_month as date) as date_day from {{ ref('months') }}
