select id, count(*) as versions, count(dbt_valid_to) as ended
from {{ ref('customer_tiers') }}
group by id
