a_metric_filters_with_each_op:
  specs: |
    spec_version: 1
    entities:
      sale: {grain: a row, key: [id], source: sales, fields: {id: int, n: int, m: "decimal(4,1)", day: date, code: string}}
    ---
    metrics_version: 1
    metrics:
      every: &sum {grain: sale, additivity: additive, agg: sum, expr: id}
      eq: {<<: *sum, filter: [{dimension: n, op: eq, values: [2]}]}
      ne: {<<: *sum, filter: [{dimension: n, op: ne, values: [2]}]}
      in: {<<: *sum, filter: [{dimension: code, op: in, values: [NO, 010]}]}
      not_in: {<<: *sum, filter: [{dimension: n, op: not_in, values: [1, 2]}]}
      gt: {<<: *sum, filter: [{dimension: n, op: gt, values: [2]}]}
      gte: {<<: *sum, filter: [{dimension: n, op: gte, values: [2]}]}
      lt: {<<: *sum, filter: [{dimension: n, op: lt, values: [2]}]}
      lte: {<<: *sum, filter: [{dimension: n, op: lte, values: [2]}]}
      is_null: {<<: *sum, filter: [{dimension: n, op: is_null}]}
      known: {<<: *sum, filter: [{dimension: n, op: is_null, values: [false]}]}
      above: {<<: *sum, filter: [{dimension: n, op: gt, column: m}]}
      level: {<<: *sum, filter: [{dimension: n, op: eq, column: m}]}
      both: {<<: *sum, filter: [{dimension: n, op: gt, values: [1]}, {dimension: sold_year, op: eq, values: [1994-01-01]}]}
    ---
    marts_version: 1
    marts:
      sales:
        grain: sale
        base: sale
        flatten: [{date: day, role: sold}]
        measures: &all [every, eq, ne, in, not_in, gt, gte, lt, lte, is_null, known, above, level, both]
    rollups:
      codes: {of: sales, keep: [code], measures: *all}
  builds:
    - sql: |
        create table bronze.sales as from (values (1, 1, 0.5, '1994-01-01', 'NO'), (10, 2, 2, '1994-12-31', '010'),
          (100, 3, 3.5, '1995-01-01', '10'), (1000, null, 0, null, null)) t(id, n, m, day, code)
      query:
        --metrics every,eq,ne,in,not_in,gt,gte,lt,lte,is_null,known,above,level,both: &totals
          [[1111, 10, 1101, 11, 1100, 100, 110, 1, 11, 1000, 111, 1, 10, 10]]
        # The rollup has no `id`, so this reads the mart.
        --metrics every,eq,ne,in,not_in,gt,gte,lt,lte,is_null,known,above,level,both --policy 'id gt 0': *totals

windows_and_offsets_have_each_unit:
  specs: |
    spec_version: 1
    entities:
      sale: {grain: a row, key: [shop, day], source: sales, fields: {shop: string, day: date, n: int}}
    ---
    metrics_version: 1
    metrics:
      total: &sum {grain: sale, additivity: additive, agg: sum, expr: n, flow: true}
      to_day: {<<: *sum, cumulative: {grain_to_date: day}}
      to_week: {<<: *sum, cumulative: {grain_to_date: week}}
      to_month: {<<: *sum, cumulative: {grain_to_date: month}}
      to_quarter: {<<: *sum, cumulative: {grain_to_date: quarter}}
      to_year: {<<: *sum, cumulative: {grain_to_date: year, period_agg: last}}
      in_quarter: {<<: *sum, cumulative: {window: 1 quarter}}
      in_year: {<<: *sum, cumulative: {window: 1 year}}
      day_start: {additivity: non_additive, derived: {expr: a, inputs: {a: {metric: total, offset: {to_grain: day}}}}}
      week_start: {additivity: non_additive, derived: {expr: a, inputs: {a: {metric: total, offset: {to_grain: week}}}}}
      month_start: {additivity: non_additive, derived: {expr: a, inputs: {a: {metric: total, offset: {to_grain: month}}}}}
      year_start: {additivity: non_additive, derived: {expr: a, inputs: {a: {metric: total, offset: {to_grain: year}}}}}
      days_ago: {additivity: non_additive, derived: {expr: a, inputs: {a: {metric: total, offset: {window: 2 days}}}}}
      quarter_ago: {additivity: non_additive, derived: {expr: a, inputs: {a: {metric: total, offset: {window: 1 quarter}}}}}
      year_ago: {additivity: non_additive, derived: {expr: a, inputs: {a: {metric: total, offset: {window: 1 year}}}}}
    ---
    marts_version: 1
    marts:
      sales:
        grain: sale
        base: sale
        flatten: [{date: day, role: sold}]
        measures: [total, to_day, to_week, to_month, to_quarter, to_year, in_quarter, in_year]
  builds:
    # 15 May 2024 is a Wednesday.
    - sql: |
        create table bronze.sales as select 'a' as shop, * from (values ('2024-05-15', 1), ('2024-05-13', 2), ('2024-05-12', 4), ('2024-05-01', 8),
          ('2024-04-01', 16), ('2024-02-16', 32), ('2024-02-15', 64), ('2024-01-01', 128), ('2023-05-16', 256), ('2023-05-15', 512)) t(day, n)
      query:
        "--metrics to_day,to_week,to_month,to_quarter,to_year,in_quarter,in_year --by sold_day --where '{\"sold_day\": \"2024-05-15\"}'":
          [[2024-05-15, 1, 3, 15, 31, 255, 63, 511]]
        "--metrics day_start,week_start,month_start,year_start,days_ago,quarter_ago,year_ago --by sold_day --where '{\"sold_day\": \"2024-05-15\"}'":
          [[2024-05-15, 1, 2, 8, 128, 2, 64, 512]]
        "--metrics total,quarter_ago,year_ago,to_year --by sold_month --where '{\"sold_month\": \"2024-05-01\"}'":
          [[2024-05-01, 15, 96, 768, 255]]
        "--metrics to_year --by sold_year --where '{\"sold_year\": \"2024-01-01\"}' --policy 'sold_day gte 2024-05-01'":
          [[2024-01-01, 15]]

the_catalog_names_fields_templates_and_the_calendar:
  specs: |
    catalog_version: 1
    vertical: shop
    canonical_fields:
      net: {entity: sale, type: int}
      cost: {entity: sale, type: int}
    metric_templates:
      takings: {requires: [net], additivity: additive, agg: sum, expr: net, filter: [{dimension: amount, op: gt, values: [1]}]}
    date_dimension: {name: calendar, start_year: 2023, end_year: 2023}
    ---
    spec_version: 1
    entities:
      sale:
        grain: a row
        key: [id]
        source: sales
        quarantine: {retention: 1d}
        fields:
          id: int
          day: date
          amount: {type: int, canonical: net}
          boxes: {type: int, quality: [{rule: range, min: 1, on_fail: quarantine}]}
          bags: int
    ---
    metrics_version: 1
    metrics:
      revenue: {template: takings}
      top: {template: takings, agg: max}
      unfiltered: {template: takings, filter: []}
      margin: {template: takings, requires: [net, cost], expr: net - cost}
      boxed: {grain: sale, additivity: additive, agg: sum, expr: boxes}
      bagged: {grain: sale, additivity: additive, agg: sum, expr: bags}
      per_box: {additivity: ratio, ratio: {numerator: unfiltered, denominator: boxed}, requires_metrics: [unfiltered, boxed]}
      per_bag: {additivity: ratio, ratio: {numerator: unfiltered, denominator: bagged, includes_zero_denominator: true}}
    ---
    marts_version: 1
    marts:
      sales: {grain: sale, base: sale, flatten: [{date: day, role: sold}], measures: [revenue, top, unfiltered, margin, boxed, bagged]}
  builds:
    - sql: |
        create table bronze.sales as from (values (1, '2023-01-01', 1, 1, 0), (2, '2023-02-01', 10, 2, 0), (3, '2023-02-01', 20, 1, 4),
          (4, '2023-02-01', 99, 0, 1)) t(id, day, amount, boxes, bags)
      rows:
        select count(*) from gold.calendar: [[365]]
        select date_day, date_week, date_month, date_quarter, date_year from gold.calendar where date_day in ('2023-01-01', '2023-08-17'):
          [[2023-01-01, 2022-12-26, 2023-01-01, 2023-01-01, 2023-01-01], [2023-08-17, 2023-08-14, 2023-08-01, 2023-07-01, 2023-01-01]]
      query:
        --metrics revenue,top,unfiltered: [[30, 20, 31]]
        --metrics per_box,per_bag --by sold_month: [[2023-01-01, 1, null], [2023-02-01, 10, 7.5]]
    - edit: {"date_dimension: {name: calendar, start_year: 2023, end_year: 2023}": ""}
      rows:
        select min(date_day), max(date_day), count(*) from gold.dim_date: [[1970-01-01, 2069-12-31, 36525]]

balances_apply_their_rule_to_each_account:
  specs: |
    spec_version: 1
    entities:
      balance: {grain: a row, key: [account, day], source: balances, fields: {account: string, day: date, n: int}}
    ---
    metrics_version: 1
    metrics:
      lowest: &held {grain: balance, additivity: semi_additive, agg: sum, expr: n, semi_additive: {over: day, rule: min}}
      each_lowest: {<<: *held, semi_additive: {over: day, rule: min, per: [account]}}
      each_last: {<<: *held, semi_additive: {over: day, rule: last, per: [account]}}
    ---
    marts_version: 1
    marts:
      balances: {grain: balance, base: balance, flatten: [{date: day, role: on}], measures: [lowest, each_lowest, each_last]}
  builds:
    - sql: |
        create table bronze.balances as from (values ('a', '2024-01-10', 100), ('a', '2024-01-31', 120), ('b', '2024-01-10', 7), ('b', '2024-01-20', 50),
          ('b', '2024-03-01', 1)) t(account, day, n)
      query:
        --metrics lowest,each_lowest,each_last --by on_month: [[2024-01-01, 50, 107, 170], [2024-03-01, 1, 1, 1]]
        --metrics lowest,each_lowest,each_last: [[1, 101, 121]]
