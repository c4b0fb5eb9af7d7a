select
  o_orderkey as order_key,
  o_custkey as customer_key,
  o_orderdate as placed_on,
  o_orderpriority as priority
from bronze.orders
