select
  * exclude (refusals, flags, raw),
  case when flags = '' then [] else string_split(flags, ',') end as _quality_flags,
  flags = '' as _quality_ok
from {{ ref('sale__staged') }}
where refusals = ''
