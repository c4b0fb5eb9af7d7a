select * from {{ ref('ticket_tag_data') }}
