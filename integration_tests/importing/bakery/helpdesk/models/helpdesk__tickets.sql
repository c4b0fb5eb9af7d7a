with tags as (
    select ticket_id, string_agg(tag, ', ' order by tag) as tags
    from {{ ref('stg_helpdesk__ticket_tag_tmp') }}
    group by 1
)
select
    t.*,
    tags.tags,
    {{ dbt.datediff('opened_at', 'coalesce(closed_at, ' ~ dbt.current_timestamp() ~ ')', 'day') }} as days_open
from {{ ref('stg_helpdesk__ticket') }} as t
left join tags on tags.ticket_id = t.ticket_id
