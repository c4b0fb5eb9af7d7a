select
  l_orderkey as order_key,
  l_linenumber::bigint as line_number,
  l_partkey as part_key,
  l_suppkey as supplier_key,
  l_quantity as quantity,
  l_extendedprice as price,
  l_discount as discount,
  l_tax as tax,
  l_returnflag as return_flag,
  l_linestatus as line_status,
  l_shipmode as ship_mode,
  l_shipdate as ship_date,
  l_commitdate as commit_date,
  l_receiptdate as receipt_date
from bronze.lineitem
