select * from {{ ref('ticket_data') }}
