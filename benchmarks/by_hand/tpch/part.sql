select
  p_partkey as part_key,
  p_type as type
from bronze.part
