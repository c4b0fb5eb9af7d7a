with base as (select * from {{ ref('stg_helpdesk__ticket_tmp') }}),
fields as (
    select
    {{ helpdesk.known_columns(ref('stg_helpdesk__ticket_tmp'), {
        'id': dbt.type_int(), 'subject': dbt.type_string(),
        'opened_at': dbt.type_timestamp(), 'closed_at': dbt.type_timestamp()}) }},
    cast('' as {{ dbt.type_string() }}) as source_relation
    from base
)
select id as ticket_id, subject, cast(opened_at as {{ dbt.type_timestamp() }}) as opened_at, closed_at, source_relation
from fields
