marts_are_kept_viewed_clustered_and_dated:
  env: {BLOOMERY_RUN_DATE: "2025-04-15"}
  specs: |
    spec_version: 1
    entities:
      shop: {grain: a row, key: [id], source: shops, cluster_by: [name], fields: {id: int, name: string}}
      bill:
        grain: a row
        key: [id]
        source: bills
        fields: {id: int, shop_id: int, due: date, amount: int}
        quality: [{rule: expression, name: not_overdue, expr: due >= run_date, on_fail: flag}]
    relationships: [{name: of, from: bill, to: shop, via: {shop_id: id}, cardinality: many_to_one}]
    ---
    metrics_version: 1
    metrics:
      billed: {grain: bill, additivity: additive, agg: sum, expr: amount}
    ---
    marts_version: 1
    marts:
      bills:
        base: bill
        table: bill
        tags: [daily]
        materialization: incremental_by_key
        cluster_by: [shop_id, id]
        where: amount > 0
        flatten: [{via: of, prefix: shop_}, {date: due, role: due}]
      ranked:
        base: bills
        materialization: incremental_by_key
        cluster_by: [amount, id]
        columns: {nth: ROW_NUMBER() OVER (ORDER BY amount)}
      shown: {base: ranked, table: shop, materialization: view, where: nth < 3, measures: [billed]}
      late:
        base: bill
        cluster_by: [id]
        flatten: [{via: of, prefix: shop_}]
        columns: {days: "DATE_DIFF('day', due, run_date)"}
  builds:
    - sql: |
        create table bronze.shops as select * from (values (1, 'a'), (2, 'b')) t(id, name);
        create table bronze.bills as select * from (values (1, 1, date '2025-04-10', 5), (2, 2, date '2025-04-16', 7), (5000, 2, date '2025-05-01', 9)) t(id, shop_id, due, amount)
      rows:
        select id, days, has_quality_flags from gold.mart_late: [[1, 5, true], [2, -1, false], [5000, -16, false]]
        select id, shop_name, nth from gold.shop: [[1, a, 1], [2, b, 2]]
    - env: {BLOOMERY_RUN_DATE: "2025-04-17"}
      sql: update bronze.bills set amount = 0 where id = 1; update bronze.shops set name = 'c' where id = 2
      rows:
        select id, days from gold.mart_late: [[1, 7], [2, 1], [5000, -14]]
        select id, shop_name, has_quality_flags from gold.bill: [[2, c, true], [5000, c, false]]
        select id, nth from gold.mart_ranked: [[2, 1], [5000, 2]]
      query:
        --metrics billed --by month: [[2025-04-01, 7], [2025-05-01, 9]]
