every_link_is_read_from_a_spec:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        fields:
          id: int
          cut: {type: string, from: $.s, transform: [trim, {strip_prefix: "no "}, {strip_suffix: 010}, {concat: " on"}]}
          swapped: {type: string, from: $.s, transform: [{replace: [" ", ""]}, upper, {replace: [NO, 12:30]}]}
          part: {type: string, from: $.s, transform: [{split_part: ["-", 2]}]}
          absent: {type: string, from: $.s, transform: [{split_part: ["-", 9]}, {coalesce: no}]}
          found: {type: int, from: $.s, transform: [{regex_extract: ['([a-z])-(\d+)', 2]}, to_int]}
          mapped: {type: string, from: $.b, transform: [{enum_map: {y: NO, NO: x}}, {enum_map: [NO, 1.10]}]}
          flag: {type: bool, from: $.b, transform: [to_bool]}
          price: {type: "decimal(4,2)", from: $.n, transform: [to_int, abs, {divide: 100}]}
          scaled: {type: "decimal(30,20)", from: $.n, transform: [{to_decimal: [4, 0]}, {multiply: 0.1000000000000000055}]}
          rounded: {type: float, from: $.n, transform: [to_float, {divide: 8}, {round: 2}]}
          spelt: {type: string, from: $.n, transform: [{name: to_decimal, args: [6, 1]}, to_string]}
          seen: {type: timestamp, from: $.n, transform: [{parse_ts: epoch_s}]}
          day: {type: date, from: $.t, transform: [{parse_date: ISO8601}]}
          noon: {type: timestamp, from: $.t, transform: [{parse_ts: ISO8601}, {to_utc: Asia/Kolkata}], zone_in: Asia/Kolkata}
  builds:
    - sql: create table bronze.items as from (values (1, ' no a-7-010 ', 'y', '-1999', '2024-03-01T02:00')) t(id, s, b, n, t)
      rows:
        select cut, swapped, part, absent, "found", mapped, flag from silver.item: [[a-7- on, "12:30A-7-010", "7", "no", 7, "1.10", true]]
        select price, scaled::text, rounded, spelt from silver.item: [[19.99, "-199.90000000000001099450", -249.88, "-1999.0"]]
        select seen, day, noon from silver.item: [["1969-12-31 23:26:41", 2024-03-01, "2024-02-29 20:30:00"]]

constants_and_unfilled_fields_have_their_types:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        fields: {word: string, id: int, n: int, d: "decimal(4,2)", f: float, b: bool, day: date, at: timestamp, doc: variant, gap: "decimal(9,3)"}
    ---
    mapping_version: 1
    source: items
    target: item
    key: {id: {from: "$['Item Id']"}}
    fields:
      doc: {value: '{"a": 1}'}
      at: {value: "2024-01-01T00:30:00+01:00"}
      day: {value: 2024-02-29}
      b: {value: no}
      f: {value: 1e3}
      d: {value: 1.5}
      n: {value: 010}
      word: {value: " 010 "}
  builds:
    - sql: create table bronze.items as select 1 as "Item Id"
      rows:
        select word, id, n, d, f, b, day, "at", doc->>'a', gap from silver.item:
          [[" 010 ", 1, 10, 1.5, 1000, false, 2024-02-29, "2023-12-31 23:30:00", "1", null]]
        select column_index, column_name, data_type from duckdb_columns() where table_name = 'item' and column_name not like '\_%' escape '\':
          - [1, word, VARCHAR]
          - [2, id, BIGINT]
          - [3, n, BIGINT]
          - [4, d, "DECIMAL(4,2)"]
          - [5, f, DOUBLE]
          - [6, b, BOOLEAN]
          - [7, day, DATE]
          - [8, at, TIMESTAMP]
          - [9, doc, JSON]
          - [10, gap, "DECIMAL(9,3)"]

sources_are_named_in_every_way:
  specs: |
    spec_version: 1
    entities:
      all: {grain: a row, key: [id], fields: {id: int}}
      seed: {grain: a row, key: [id], source: seeds, fields: {id: {type: int, transform: [to_int, {multiply: 4}]}}}
    ---
    {mapping_version: 1, source: seeds, target: all, key: {id: {from: $.id}}}
    ---
    {mapping_version: 1, source: shop.seeds, target: all, key: {id: {from: $.id}}}
    ---
    {mapping_version: 1, source: lake.shop.seeds, target: all, key: {id: {from: $.id}}}
    ---
    {mapping_version: 1, source: silver.seed, target: all, key: {id: {from: $.id}}}
  builds:
    - sql: |
        attach ':memory:' as lake; create schema lake.shop; create schema shop;
        create table bronze.seeds as select 1 as id; create table shop.seeds as select 2 as id; create table lake.shop.seeds as select 3 as id
      rows: &all
        select id, _source from silver."all": [[1, seeds], [2, shop.seeds], [3, lake.shop.seeds], [4, silver.seed]]
    - {sql: update shop.seeds set id = 3, blocked: [key_unique, id=3], rows: *all}

the_other_exclusions:
  specs: |
    spec_version: 1
    entities:
      a: {grain: a row, key: [id], source: t, exclude: [{from: $.n, op: ne, values: [2]}], fields: {id: int}}
      b: {grain: a row, key: [id], source: t, exclude: [{from: $.n, op: lte, values: [2]}], fields: {id: int}}
      c: {grain: a row, key: [id], source: t, exclude: [{from: $.n, op: gte, values: [10]}, {from: $.id, op: lt, values: [2]}], fields: {id: int}}
      d: {grain: a row, key: [id], source: t, exclude: [{from: $.at, op: gt, values: [2024-01-01T01:00:00+01:00]}], fields: {id: int}}
  builds:
    - sql: |
        create table bronze.t as from (values (1, '1', '2024-01-01'), (2, '02', '2024-01-01 00:00:01'), (3, '10', '2024-01-01T00:30+01:00'), (4, null, null)) t(id, n, "at")
      rows:
        select id from silver.a: [[2], [4]]
        select id from silver.b: [[3], [4]]
        select id from silver.c: [[2], [4]]
        select id from silver.d: [[1], [3], [4]]
        select entity, rows_excluded from gold.mart_data_quality where rule = '(entity)': [[a, 2], [b, 2], [c, 2], [d, 1]]

a_null_in_any_supplied_metadata_blocks:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        ingestion: {load_id: $.batch, row_id: $.uid}
        quarantine: {retention: 1d}
        fields: {id: int}
  builds:
    - sql: create table bronze.items as from (values (1, 'L', 'a')) t(id, batch, uid)
      rows:
        select _load_id, _source_row_id from silver.item: [[L, a]]
    - {sql: update bronze.items set batch = null, blocked: [_load_id], never_says: [_source_row_id_not_null]}
    - {sql: "update bronze.items set batch = 'L', uid = null", blocked: [_source_row_id], never_says: [_load_id]}

neither_a_partition_nor_a_lag_changes_the_rows:
  specs: |
    spec_version: 1
    entities:
      plain: &item {grain: a row, key: [id], source: items, unmapped: [$._ingested_at], fields: {id: int, day: date}}
      parted: {<<: *item, partition_by: [day]}
      patient: {<<: *item, partition_by: [day], arrival_lag: 1w}
      whole: {<<: *item, partition_by: [day], materialization: full}
      unparted: {<<: *item, materialization: incremental_by_partition}
  builds:
    - sql: create table bronze.items as from (values (1, null::date, timestamp '2024-05-20')) t(id, day, _ingested_at)
    - sql: |
        delete from bronze.items;
        insert into bronze.items values (2, '1900-01-01', '2024-05-17'), (3, '2900-01-01', '2024-05-16 23:59'), (4, null, '2024-05-12 23:59')
      rows:
        select id from silver.plain: [[2], [3], [4]]
        select id from silver.whole: [[2], [3], [4]]
        select id from silver.parted: [[2], [3], [4]]
        select id from silver.patient: [[2], [3], [4]]
        select id from silver.unparted: [[1], [2], [3], [4]]

a_fixed_currency_converts_twice_in_one_chain:
  specs: |
    catalog_version: 1
    vertical: shop
    fx_rates: {relation: rate, from: from, to: to, rate: rate, valid_from: since, valid_to: until}
    ---
    spec_version: 1
    entities:
      rate: {grain: a row, key: [from, to], source: rates, fields: {from: string, to: string, rate: "decimal(9,4)", since: date, until: date}}
      sale:
        grain: a row
        key: [id]
        source: sales
        fields:
          id: int
          at: timestamp
          euros: {type: "decimal(12,2)", from: $.amount, currency_in: USD, transform: [{to_decimal: [12, 2]}, {convert: [USD, EUR, at]}]}
          kroner:
            type: decimal(12,2)
            from: $.amount
            currency_in: USD
            transform: [{to_decimal: [12, 2]}, {convert: [USD, EUR, at]}, {convert: [EUR, NOK, at]}]
  builds:
    - sql: |
        create table bronze.rates as from (values ('USD', 'EUR', 0.5, '2024-01-01', null), ('EUR', 'NOK', 11, '2024-01-01', null)) t("from", "to", rate, since, until);
        create table bronze.sales as from (values (1, '10', '2024-01-01T00:30:00Z')) t(id, amount, "at")
      rows:
        select euros, kroner from silver.sale: [[5, 55]]
    - {sql: "update bronze.sales set \"at\" = '2024-01-01T00:30:00+01:00'", blocked: [euros_coercible, kroner_coercible]}
