spec_version: 1
entities:
  region:
    grain: one row per region
    key: [region_key]
    source: region
    fields:
      region_key: {type: int, from: "$.r_regionkey"}
      name: {type: string, from: "$.r_name"}
  nation:
    grain: one row per nation
    key: [nation_key]
    source: nation
    fields:
      nation_key: {type: int, from: "$.n_nationkey"}
      name: {type: string, from: "$.n_name"}
      region_key: {type: int, from: "$.n_regionkey"}
  supplier:
    grain: one row per supplier
    key: [supplier_key]
    source: supplier
    fields:
      supplier_key: {type: int, from: "$.s_suppkey"}
      nation_key: {type: int, from: "$.s_nationkey"}
  customer:
    grain: one row per customer
    key: [customer_key]
    source: customer
    fields:
      customer_key: {type: int, from: "$.c_custkey"}
      nation_key: {type: int, from: "$.c_nationkey"}
      segment: {type: string, from: "$.c_mktsegment"}
  part:
    grain: one row per part
    key: [part_key]
    source: part
    fields:
      part_key: {type: int, from: "$.p_partkey"}
      type: {type: string, from: "$.p_type"}
  order:
    grain: one row per order
    key: [order_key]
    source: orders
    fields:
      order_key: {type: int, from: "$.o_orderkey"}
      customer_key: {type: int, from: "$.o_custkey"}
      placed_on: {type: date, from: "$.o_orderdate"}
      priority: {type: string, from: "$.o_orderpriority"}
  line_item:
    grain: one row per line of an order
    key: [order_key, line_number]
    source: lineitem
    fields:
      order_key: {type: int, from: "$.l_orderkey"}
      line_number: {type: int, from: "$.l_linenumber"}
      part_key: {type: int, from: "$.l_partkey"}
      supplier_key: {type: int, from: "$.l_suppkey"}
      quantity: {type: "decimal(15,2)", from: "$.l_quantity"}
      price: {type: "decimal(15,2)", from: "$.l_extendedprice"}
      discount: {type: "decimal(15,2)", from: "$.l_discount"}
      tax: {type: "decimal(15,2)", from: "$.l_tax"}
      return_flag: {type: string, from: "$.l_returnflag"}
      line_status: {type: string, from: "$.l_linestatus"}
      ship_mode: {type: string, from: "$.l_shipmode"}
      ship_date: {type: date, from: "$.l_shipdate"}
      commit_date: {type: date, from: "$.l_commitdate"}
      receipt_date: {type: date, from: "$.l_receiptdate"}

relationships:
  - {name: order_of_line, from: line_item, to: order, via: {order_key: order_key}, cardinality: many_to_one}
  - {name: part_of_line, from: line_item, to: part, via: {part_key: part_key}, cardinality: many_to_one}
  - {name: supplier_of_line, from: line_item, to: supplier, via: {supplier_key: supplier_key}, cardinality: many_to_one}
  - {name: customer_of_order, from: order, to: customer, via: {customer_key: customer_key}, cardinality: many_to_one}
  - {name: nation_of_supplier, from: supplier, to: nation, via: {nation_key: nation_key}, cardinality: many_to_one}
  - {name: region_of_nation, from: nation, to: region, via: {region_key: region_key}, cardinality: many_to_one}
