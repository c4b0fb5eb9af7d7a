with people as (select * from {{ ref('stg_customers') }})
select tier, regexp_replace(tier, '[a-z]', '*') as masked, count(*) as people
from people
group by rollup (tier)
