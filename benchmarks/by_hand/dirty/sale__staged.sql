-- The job of dirty_rows.yaml. The patterns stop DuckDB from reading '3.7' or '1e3' as an int.
with typed as (
  select
    *,
    lower(trim(email)) as clean_email,
    case when regexp_full_match(trim(quantity), '[+-]?\d+(\.0*)?') then try_cast(quantity as bigint) end as clean_quantity,
    try_cast(amount as decimal(12, 2)) as clean_amount,
    try_cast(sold_on as date) as clean_sold_on
  from bronze.sales
  qualify id is null
    or row_number() over (partition by id order by _ingested_at desc, _load_id desc, _source_row_id desc) = 1
), judged as (
  select
    *,
    concat_ws(',',
      case when clean_amount is null and trim(amount) <> '' then 'amount_coercible' end,
      case when id is null then 'id_not_null' end,
      case when clean_quantity is null and trim(quantity) <> '' then 'quantity_coercible' end,
      case when clean_quantity < 1 then 'quantity_range_min' end,
      case when clean_sold_on is null and trim(sold_on) <> '' then 'sold_on_coercible' end,
      case when status not in ('open', 'paid', 'void') then 'status_in_set' end
    ) as refusals,
    concat_ws(',',
      case when clean_amount > 990 then 'amount_range_max' end,
      case when not regexp_full_match(clean_email, '[^@]+@[^@]+') then 'email_pattern' end
    ) as flags
  from typed
)
select
  id, clean_email as email, status, clean_quantity as quantity, clean_amount as amount,
  clean_sold_on as sold_on, _load_id, _ingested_at, _source_row_id, refusals, flags,
  case when refusals <> '' then json_object(
    'id', id, 'email', email, 'status', status, 'quantity', quantity, 'amount', amount, 'sold_on', sold_on
  ) end as raw
from judged
