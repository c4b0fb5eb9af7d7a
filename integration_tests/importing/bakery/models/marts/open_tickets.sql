select count(*) as tickets from {{ ref('helpdesk__tickets') }} where closed_at is null
