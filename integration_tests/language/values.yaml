typed_sources_convert_as_their_text_would:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        quarantine: {retention: 30d}
        fields:
          id: int
          whole: {type: int, from: $.f}
          price: {type: "decimal(6,2)", from: $.f}
          text: {type: string, from: $.f}
          flag: {type: bool, from: $.n}
          day: {type: date, from: $.at}
          said: {type: string, from: $.at}
          moment: {type: timestamp, from: $.at}
          midnight: {type: timestamp, from: $.d}
          chained: {type: timestamp, from: $.at, transform: [{parse_ts: ISO8601}, {to_utc: Europe/Oslo}]}
          cents: {type: "decimal(6,2)", from: $.m}
          huge: {type: int, from: $.h}
          doc: {type: variant, from: $.s}
  builds:
    - sql: |
        create table bronze.items as select id, f::double f, n, "at"::timestamptz "at", d::date d, m::decimal(10,3) m, h::hugeint h, s from (values
          (1, '3', 1, '2024-02-01 01:00:00Z', '2024-02-01', '1.005', '5', {a: 1}),
          (2, '2.675', 2, null, null, '9999.995', '9223372036854775808', null),
          (3, 'nan', 0, 'infinity', 'infinity', '-1.005', null, null),
          (4, '1e15', 0, null, null, null, null, null)) t(id, f, n, "at", d, m, h, s)
      rows:
        select whole, price, flag, day, moment, midnight, chained, cents, doc->>'a' from silver.item:
          [[3, 3, true, 2024-02-01, "2024-02-01 01:00:00", "2024-02-01 00:00:00", "2024-02-01 01:00:00", 1.01, "1"]]
        select said like '2024-02-01%01:00:00%' from silver.item: [[true]]
        select key_values->>'id', failed_rules from silver.item__reject:
          - ["2", [cents_coercible, flag_coercible, huge_coercible, whole_coercible]]
          - ["3", [chained_coercible, day_coercible, midnight_coercible, moment_coercible, price_coercible, whole_coercible]]
          - ["4", [price_coercible]]

blank_text_and_fallbacks:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        fields:
          id: string
          n: {type: int, transform: [to_int, {coalesce: 0}], quality: [{rule: coercible, on_fail: flag}]}
          m: {type: int, from: $.n, transform: [{nullif: x}, to_int]}
          twice: {type: int, expr: m * 2}
          j: {type: variant, quality: [{rule: coercible, on_fail: flag}]}
          inner: {type: int, from: "$.j.a[0]", quality: [{rule: coercible, on_fail: flag}]}
          via: {type: string, from: $.j, transform: [{json_path: $.b}, to_string], quality: [{rule: coercible, on_fail: flag}]}
          seen: {type: timestamp, transform: [{parse_ts: epoch_ms}]}
          day: {type: date, transform: [{parse_date: "%d/%m/%Y"}], quality: [{rule: coercible, on_fail: flag}]}
  builds:
    - sql: |
        create table bronze.items as from (values ('a', ' ', ' ', '', ''), ('b', 'x', '{bad', '-1', '31/02/2024'),
          ('', '+4', '{"a": [3.0], "b": null}', '1700000000123', ' 01/02/2024 ')) t(id, n, j, seen, day)
      rows:
        select id, n, twice, "inner", via, seen, day, _quality_flags from silver.item:
          - [a, 0, null, null, null, null, null, []]
          - [b, null, null, null, null, "1969-12-31 23:59:59.999000", null, [day_coercible, inner_coercible, j_coercible, n_coercible, via_coercible]]
          - ["", 4, 8, 3, null, "2023-11-14 22:13:20.123000", 2024-02-01, []]

rates_apply_by_date:
  specs: |
    catalog_version: 1
    vertical: shop
    fx_rates: {relation: fx, from: base, to: quote, rate: rate, valid_from: since, valid_to: until}
    ---
    spec_version: 1
    entities:
      sale:
        grain: a row
        key: [id]
        source: sales
        materialization: incremental_by_key
        quarantine: {retention: 30d}
        fields:
          id: int
          rate: {type: "decimal(12,2)", from: $.amount, currency_in: {column: since}, transform: [{to_decimal: [12, 2]}, {convert: [since, EUR, until]}]}
          since: {type: string, from: $.currency, transform: [upper]}
          until: {type: date, from: $.day}
  builds:
    - sql: |
        create table silver.fx as from (values ('USD', 'EUR', 0.5, date '2024-01-01', date '2024-02-01'),
          ('USD', 'EUR', 0.925, '2024-02-01', null), ('EUR', 'USD', 2, '2024-01-01', null)) t(base, quote, rate, since, until);
        create table bronze.sales as from (values (1, '10', 'usd', '2024-01-31'), (2, '1', 'USD', '2024-02-01'),
          (3, '10', 'EUR', '2020-01-01'), (4, '10', 'NOK', '2024-02-01'), (5, null, 'NOK', '2024-02-01'),
          (6, '10', null, '2024-02-01'), (7, '10', 'USD', null), (8, '10', 'USD', '2023-12-31')) t(id, amount, currency, day)
      rows:
        select id, rate from silver.sale: [[1, 5], [2, 0.93], [3, 10], [5, null]]
        select count(*), any_value(failed_rules) from silver.sale__reject: [[4, [rate_coercible]]]
    - sql: delete from bronze.sales; insert into silver.fx values ('NOK', 'EUR', 0.1, '2024-01-01', null)
      then: replay
      rows:
        select id, rate from silver.sale: [[1, 5], [2, 0.93], [3, 10], [4, 1], [5, null]]

a_recipe_agrees_with_its_direct_reading:
  specs: |
    catalog_version: 1
    vertical: shop
    canonical_fields:
      price:
        entity: line
        type: decimal(12,2)
        recipes:
          - {id: each, requires: [total, order], types: {total: "decimal(12,2)", order: int}, expr: 'total / "order"'}
          - {id: given, requires: [price]}
    ---
    spec_version: 1
    entities:
      line:
        grain: a row
        key: [id]
        quarantine: {retention: 9d}
        fields: {id: int, price: {type: "decimal(12,2)", canonical: price}}
    ---
    mapping_version: 1
    source: web
    target: line
    key: {id: {from: $.id}}
    fields: {price: {recipe: each, from: {total: $.total, order: $.n}, direct: $.price}}
    ---
    mapping_version: 1
    source: till
    target: line
    key: {id: {from: $.id}}
    fields: {price: {recipe: given, from: {price: $.price}}}
  builds:
    - sql: |
        create table bronze.web as from (values (1, '10', '3', '3.33'), (2, '10', '0', null), (3, 'x', '1', '1')) t(id, total, n, price);
        create table bronze.till as from (values (9, '1.005')) t(id, price)
      rows: &agreed
        select id, price, price__direct from silver.line: [[1, 3.33, 3.33], [2, null, null], [9, 1.01, null]]
    - {sql: "insert into bronze.web values (4, '10', '2', '5.01')", blocked: [price], rows: *agreed}

exclusions_convert_to_the_literal:
  specs: |
    spec_version: 1
    entities:
      a: {grain: a row, key: [id], source: t, exclude: [{from: $.n, op: gt, values: [9]}], fields: {id: int}}
      b: {grain: a row, key: [id], source: t, exclude: [{from: $.n, op: not_in, values: [10, 2]}], fields: {id: int}}
      c: {grain: a row, key: [id], source: t, exclude: [{from: $.n, op: is_null}], fields: {id: int}}
      d: {grain: a row, key: [id], source: t, exclude: [{from: $.s, op: in, values: [NO, "010"]}], fields: {id: int}}
      e: {grain: a row, key: [id], source: t, exclude: [{from: $.day, op: lt, values: [2024-01-02]}], fields: {id: int}}
      f: {grain: a row, key: [id], source: t, exclude: [{from: $.s, op: eq, values: [false]}], fields: {id: int}}
      g: {grain: a row, key: [id], source: t, exclude: [{from: $.n, op: is_null, values: [false]}], fields: {id: int}}
      h: {grain: a row, key: [id], source: t, each: $.xs, exclude: [{from: "@.k", op: eq, values: [gift]}, {from: "@index", op: gte, values: [2]}], fields: {id: int}}
      i: {grain: a row, key: [id], source: t, exclude: [{from: $.s, op: eq, values: [NO]}], fields: {id: int}}
  builds:
    - sql: |
        create table bronze.t as from (values (1, '10', 'NO', '2024-01-01T23:00:00', '[{"k": "gift"}, {}, {}]'), (2, '2', '010', '2024-01-02', 'null'),
          (3, null, 'false', null, ''), (4, 'x', '10', 'x', null), (5, '9.5', null, '', '[]')) t(id, n, s, day, xs)
      rows:
        select id from silver.a: [[2], [3], [4]]
        select id from silver.b: [[1], [2], [3], [4]]
        select id from silver.c: [[1], [2], [4], [5]]
        select id from silver.d: [[3], [4], [5]]
        select id from silver.e: [[2], [3], [4], [5]]
        select id from silver.f: [[2], [4], [5]]
        select id from silver.g: [[3]]
        select id from silver.h: [[1]]
        select id from silver.i: [[2], [3], [4], [5]]

rarer_spellings_are_accepted:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        materialization: incremental_by_key
        arrival_lag: 0h
        unmapped: [$._ingested_at]
        quality: [{rule: expression, name: Small, expr: id < 2, on_fail: flag}]
        fields: {id: int, s: {type: string, quality: [{rule: charset, forbid: [U+00e9], on_fail: flag}]}}
    ---
    marts_version: 1
    marts:
      items:
        grain: item
        base: item
        assert:
          - {name: kinds, measure: s, agg: count_distinct, max: 2, on_fail: fail}
          - {name: middle, measure: id, agg: median, max: 2, on_fail: fail}
  builds:
    - sql: create table bronze.items as from (values (1, 'e', timestamp '2024-05-02')) t(id, s, _ingested_at)
    - sql: insert into bronze.items values (2, 'é', '2024-05-02'), (3, 'e', '2024-05-01 23:00')
      rows:
        select id, _quality_flags from silver.item: [[1, []], [2, [Small, s_charset]], [3, [Small]]]
    - sql: insert into bronze.items values (4, 'x', '2024-05-03'), (5, 'x', '2024-05-03')
      blocked: [kinds, middle]

wide_decimals_compare:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        quality: [{rule: expression, name: above, expr: x > y, on_fail: flag}]
        fields:
          id: int
          x: {type: "decimal(38,0)", quality: [{rule: range, min: 0.01, on_fail: flag}]}
          y: {type: "decimal(38,18)", quality: [{rule: range, max: 1e20, on_fail: flag}]}
          z: {type: "decimal(38,18)", from: $.y, quality: [{rule: in_set, values: [2, 1e20], on_fail: flag}]}
          n: {type: int, expr: "CASE x WHEN y THEN CAST(id || 'x' AS int) ELSE 1 END"}
    reconcile: [{name: near, left: item.y, right: item.z, tolerance: 1e30, on_fail: fail}]
    ---
    marts_version: 1
    marts:
      items:
        grain: item
        base: item
        assert: [{name: small, measure: id, agg: avg, max: 1e30, on_fail: fail}]
  builds:
    - sql: create table bronze.items as from (values (1, '1e37', '2'), (2, '0', '2')) t(id, x, y)
      rows:
        select id, n, _quality_flags from silver.item: [[1, 1, []], [2, 1, [above, x_range_min]]]
        select count(*) from gold.mart_items: [[2]]
