select
  s_suppkey as supplier_key,
  s_nationkey as nation_key
from bronze.supplier
