summaries_pick_join_and_read_parents:
  specs: |
    spec_version: 1
    entities:
      order: {grain: a row, key: [id], source: orders, fields: {id: int}}
      product: {grain: a row, key: [id], source: products, scd: type2, history: {changed_at: since}, fields: {id: int, name: string, price: int, since: date}}
      line: {grain: a row, key: [id], source: lines, fields: {id: int, order_id: int, product_id: int, n: int, note: string}}
    relationships:
      - {name: of, from: line, to: order, via: {order_id: id}, cardinality: many_to_one}
      - {name: item, from: line, to: product, via: {product_id: id}, cardinality: many_to_one}
    ---
    marts_version: 1
    marts:
      orders:
        base: order
        flatten:
          - summarize: of
            columns:
              worth: {agg: sum, expr: n * item.price, default: 0}
              dear: {agg: count, expr: "*", where: item.price > 5, default: -1}
              names: {agg: string_agg, expr: item.name, order_by: [n desc], separator: " | ", default: none}
              notes: {agg: string_agg, expr: note}
              first_note: {agg: first, expr: note, order_by: n, default: none}
              last_note: {agg: last, expr: note, order_by: [n], where: n < 9}
              is_bulk: {agg: any, expr: n > 5, default: false}
              is_noted: {agg: all, expr: note IS NOT NULL}
              high: {agg: percentile, expr: n, p: 0.75}
  builds:
    - sql: |
        create table bronze.orders as from (values (1), (2), (3)) t(id);
        create table bronze.products as from (values (1, 'old', 99, '2023-01-01'), (1, 'pen', 2, '2024-01-01'), (2, 'ink', 7, '2024-01-01')) t(id, name, price, since);
        create table bronze.lines as from (values (1, 1, 1, 1, null), (2, 1, 2, 4, 'b'), (3, 1, 1, 4, 'a'), (4, 1, 8, 9, 'z'), (5, 2, 1, 3, 'c')) t(id, order_id, product_id, n, note)
      rows:
        select * from gold.mart_orders:
          - [1, 38, 1, ink | pen | pen, "b,a,z", null, a, true, false, 5.25]
          - [2, 6, -1, pen, c, c, c, false, true, 3]
          - [3, 0, -1, none, null, none, null, false, null, null]

marts_filter_compute_and_stack:
  specs: |
    spec_version: 1
    entities:
      region: {grain: a row, key: [id], source: regions, fields: {id: int, name: string}}
      customer: {grain: a row, key: [id], source: customers, fields: {id: int, region_id: int, email: {type: string, classification: secret}}}
      order: {grain: a row, key: [id], source: orders, fields: {id: int, customer_id: int, day: date, status: string, total: int}}
      copy: {grain: a row, key: [id], source: gold.fct_orders, fields: {id: int, nth: int}}
    relationships:
      - {name: home, from: customer, to: region, via: {region_id: id}, cardinality: many_to_one}
      - {name: buyer, from: order, to: customer, via: {customer_id: id}, cardinality: many_to_one}
    ---
    metrics_version: 1
    metrics:
      first_sales: {grain: order, additivity: additive, agg: sum, expr: total}
    ---
    marts_version: 1
    marts:
      firsts:
        base: orders
        materialization: view
        where: nth = 1
        fields: [id, total, due]
        measures: [first_sales]
        flatten:
          - {via: home, prefix: region_, fields: [name]}
          - {date: due, role: due}
        columns: {share: total * 100 / SUM(total) OVER ()}
      orders:
        base: order
        table: fct_orders
        materialization: incremental_by_key
        cluster_by: [customer_id, day]
        tags: [daily]
        fields: [id, customer_id, day, total]
        where: status <> 'test'
        flatten: [{via: buyer, prefix: customer_, fields: [id, region_id]}]
        columns:
          status: UPPER(status)
          domain: {expr: "SPLIT_PART(customer_email, '@', 2)", classification: internal}
          nth: ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY day)
          before: COALESCE(LAG(total) OVER (PARTITION BY customer_id ORDER BY day), 0)
          change: {expr: total - before, type: "decimal(20,1)", description: Since the last order.}
          due: day + INTERVAL '30' DAY
  builds:
    - sql: |
        create table bronze.regions as from (values (1, 'north')) t(id, name);
        create table bronze.customers as from (values (1, 1, 'a@example.com')) t(id, region_id, email);
        create table bronze.orders as from (values (2, 1, '2025-01-05', 'ok', 7), (1, 1, '2025-01-05', 'ok', 30), (3, 1, '2025-01-01', 'test', 5), (4, 9, null, 'ok', 10), (5, 1, null, null, 1)) t(id, customer_id, day, status, total)
      rows:
        select * from gold.fct_orders:
          - [1, 1, 2025-01-05, 30, 1, OK, example.com, 1, 0, 30, 2025-02-04]
          - [2, 1, 2025-01-05, 7, 1, OK, example.com, 2, 30, -23, 2025-02-04]
          - [4, 9, null, 10, null, OK, null, 1, 0, 10, null]
        select id, region_name, due_month, share from gold.mart_firsts: [[1, north, 2025-02-01, 75], [4, null, null, 25]]
        select id, nth from silver.copy: [[1, 1], [2, 2], [4, 1]]
      query:
        --metrics first_sales --by region_name: [[north, 30], [null, 10]]
    - sql: update bronze.orders set status = 'ok' where id = 3; delete from bronze.orders where id = 4
      rows:
        select id, nth, change from gold.fct_orders: [[3, 1, 5], [1, 2, 25], [2, 3, -23]]
        select id, share from gold.mart_firsts: [[3, 100]]

an_incremental_mart_follows_its_base_its_parents_and_its_spec:
  specs: |
    spec_version: 1
    entities:
      shop: {grain: a row, key: [id], source: shops, fields: {id: int, name: string, extra: variant}}
      sale: {grain: a row, key: [id], source: sales, fields: {id: int, shop_id: int, at: timestamp, amount: "decimal(38,2)", rate: float}}
    relationships: [{name: of, from: sale, to: shop, via: {shop_id: id}, cardinality: many_to_one}]
    ---
    marts_version: 1
    marts:
      sales:
        base: sale
        partition_by: [months(at)]
        where: amount < 100
        flatten: [{via: of, prefix: shop_}, {date: at, role: sold}]
        assert: [{name: few, measure: id, agg: count, max: 3, on_fail: fail}]
  builds:
    - sql: |
        create table bronze.shops as from (values (1, 'a', '{"x": 1}'), (2, 'b', null)) t(id, name, extra);
        create table bronze.sales as from (values (1, 1, '2024-01-31T23:00:00Z', '0.00', 0.5), (2000, 2, '2024-02-01T00:00:00Z', '7', null), (5000, 3, null, '9', 1)) t(id, shop_id, "at", amount, rate)
    - sql: update bronze.sales set amount = '-0.01' where id = 1; update bronze.shops set id = 3 where id = 2
      rows:
        select id, amount, shop_name from gold.mart_sales: [[1, -0.01, a], [2000, 7, null], [5000, 9, b]]
    - sql: insert into bronze.sales values (7, 1, null, '1', 1)
      blocked: [few]
      rows:
        select id from gold.mart_sales: [[1], [2000], [5000]]
    - edit: {"amount < 100": "amount < 8", "role: sold": "role: sold, zone: Europe/Oslo"}
      rows:
        select id, sold_month from gold.mart_sales: [[1, 2024-02-01], [7, null], [2000, 2024-02-01]]

run_date_is_read_by_fields_rules_and_marts:
  env: {BLOOMERY_RUN_DATE: "2025-04-15"}
  specs: |
    spec_version: 1
    entities:
      bill:
        grain: a row
        key: [id]
        source: bills
        fields: {id: int, due: date, late: {type: int, expr: "DATE_DIFF('day', due, run_date)"}}
        quality: [{rule: expression, name: not_overdue, expr: due >= run_date, on_fail: flag}]
      run: {grain: a row, key: [id], source: bills, fields: {id: int, run_date: {type: date, from: $.due}}}
    ---
    marts_version: 1
    marts:
      bills: {base: bill, where: due < run_date + INTERVAL '7' DAY, columns: {today: run_date}}
      runs: {base: run, columns: {day: run_date}}
  builds:
    - sql: create table bronze.bills as from (values (1, '2025-04-10'), (2, '2025-04-16'), (3, '2025-05-01')) t(id, due)
      rows:
        select id, late, has_quality_flags, today from gold.mart_bills: [[1, 5, true, 2025-04-15], [2, -1, false, 2025-04-15]]
        select day from gold.mart_runs where id = 3: [[2025-05-01]]
