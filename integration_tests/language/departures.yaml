a_key_moves_to_another_source:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], materialization: incremental_by_key, fields: {id: {type: int}, v: {type: int}}}
    ---
    {mapping_version: 1, source: live, target: item, key: {id: {from: $.id}}, fields: {v: {from: $.v}}, unmapped: [$._ingested_at]}
    ---
    {mapping_version: 1, source: archive, target: item, key: {id: {from: $.id}}, fields: {v: {from: $.v}}, unmapped: [$._ingested_at]}
  builds:
    - sql: |
        create table bronze.live as from (values (1, 10, timestamp '2024-12-01'), (2, 20, timestamp '2024-12-01')) t(id, v, _ingested_at);
        create table bronze.archive as from (values (3, 30, timestamp '2024-12-01')) t(id, v, _ingested_at)
    - sql: delete from bronze.live where id = 1; insert into bronze.archive values (1, 11, '2024-12-20')
      rows: {"select id, v from silver.item": [[1, 11], [2, 20], [3, 30]]}

a_source_is_renamed:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: live, materialization: incremental_by_key, quarantine: {retention: 90d}, dedupe: {keep: latest_by, field: n, tie_break: [id]}, unmapped: [$._ingested_at], fields: {id: int, n: int, v: int}}
  builds:
    - sql: create table bronze.live as select id, 1 as n, v, timestamp '2024-12-01' as _ingested_at from (values (1,'1'),(2,'2'),(3,'3'),(4,'4'),(5,'x')) t(id,v)
    - sql: create table bronze.fresh as select * replace (v || '0' as v, timestamp '2024-12-20' as _ingested_at) from bronze.live
      edit: {"source: live": "source: fresh"}
      rows: {"select id, v from silver.item": [[1, 10], [2, 20], [3, 30], [4, 40]], "select count(*) from silver.item__reject where resolved_at is null": [[1]]}

a_reused_id_of_a_delete:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: feed, materialization: incremental_by_key, exclude: [{from: $.op, op: eq, values: [d]}], dedupe: {keep: latest_by, field: lsn, tie_break: [id]}, unmapped: [$._ingested_at, $._source_row_id], fields: {id: int, lsn: int}}
  builds:
    - sql: create table bronze.feed as select *, lsn::text as _source_row_id, timestamp '2024-12-01' as _ingested_at from (values (1,1,'i'),(1,2,'d'),(2,3,'i')) t(id,lsn,op)
    - sql: delete from bronze.feed; insert into bronze.feed values (3, 4, 'i', '2', '2024-12-20')
      blocked: [row_id_unique]
      rows: {"select id from silver.item": [[2]]}

old_history_does_not_come_back:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: items, scd: type2, fields: {id: int, v: int}}
  builds:
    - sql: create table bronze.items as from (values (1, 10), (2, 20)) t(id, v)
    - sql: update bronze.items set v = 11 where id = 1
    - edit: {type2: type1}
      blocked: [item]
    - env: {BLOOMERY_ALLOW_LOSS: item}
      sql: delete from bronze.items where id = 2
      rows: {"select id, v from silver.item": [[1, 11]]}
    - edit: {type1: type2}
      rows: {"select id, v from silver.item where valid_to is null": [[1, 11]]}

dated_to_incremental_drops_pruned_versions:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: items, scd: type2, history: {changed_at: t}, fields: {id: int, t: timestamp, v: int}}
  builds:
    - sql: create table bronze.items as from (values (1, timestamp '2024-01-01', 10)) t(id, t, v)
    - sql: update bronze.items set v = 11, t = '2024-02-01'
      rows: {"select v from silver.item": [[10], [11]]}
    - edit: {"scd: type2, history: {changed_at: t}": "materialization: incremental_by_key"}
      blocked: [item]
      rows: {"select v from silver.item": [[10], [11]]}

closed_version_and_rate:
  specs: |
    catalog_version: 1
    vertical: retail
    fx_rates: {relation: rates, from: base, to: quote, rate: rate, valid_from: starts, valid_to: ends}
    ---
    spec_version: 1
    entities:
      rates: {grain: a rate, key: [base, quote, starts], source: rates, fields: {base: string, quote: string, rate: "decimal(12,4)", starts: date, ends: date}}
      sale:
        grain: a sale
        key: [id]
        source: sales
        scd: type2
        history: {changed_at: d}
        unmapped: ["$._ingested_at"]
        fields:
          id: int
          d: date
          cur: string
          usd: {type: "decimal(12,2)", from: "$.amount", currency_in: {column: cur}, transform: [{to_decimal: [12, 2]}, {convert: [cur, USD, d]}]}
  builds:
    - sql: |
        create table bronze.rates as from (values ('EUR', 'USD', 1.1, date '2024-01-01', null::date)) t(base, quote, rate, starts, ends);
        create table bronze.sales as select *, d::timestamp as _ingested_at from (values (1, date '2024-12-10', 'EUR', 100), (1, date '2024-12-11', 'EUR', 200)) t(id, d, cur, amount)
    - sql: update bronze.rates set rate = 1.2
      rows: &r {"select usd from silver.sale": [[110], [240]]}
    - sql: update bronze.sales set _ingested_at = '2024-12-25'
      rows: *r
    - dbt: build --full-refresh
      rows: *r

refresh_rolls_back_to_older_row:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: feed, materialization: incremental_by_key, dedupe: {keep: latest_by, field: lsn, tie_break: [id]}, unmapped: [$._ingested_at], fields: {id: int, lsn: int}}
  builds:
    - sql: create table bronze.feed as from (values (1, 5, timestamp '2024-12-01'), (1, 3, timestamp '2024-12-20')) t(id,lsn,_ingested_at)
    - sql: delete from bronze.feed where lsn = 5
      rows: {"select lsn from silver.item": [[5]]}
    - dbt: build --full-refresh
      blocked: [item]
      rows: {"select lsn from silver.item": [[5]]}

a_refresh_meets_an_older_row_that_lands_with_it:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: feed, materialization: incremental_by_key, exclude: [{from: $.op, op: eq, values: [d]}], dedupe: {keep: latest_by, field: lsn, tie_break: [_load_id]}, unmapped: [$._ingested_at, $._load_id], fields: {id: int, lsn: int}}
  builds:
    - sql: create table bronze.feed as select *, '10' as _load_id, timestamp '2024-01-01' as _ingested_at from (values (1, 5, 'i'), (2, 5, 'd'), (3, 5, 'i'), (4, 5, 'i'), (5, 5, 'i')) t(id, lsn, op)
    # Key 1 would go back, 2 would return, 3 would lose its tie-break, and 4 has no rank.
    - sql: |
        delete from bronze.feed;
        insert into bronze.feed values (1, 3, 'i', '11', '2024-02-01'), (2, 3, 'i', '11', '2024-02-01'), (3, 5, 'i', '9', '2024-02-01'), (4, null, 'i', '11', '2024-02-01'), (5, 5, 'i', '11', '2024-02-01')
      dbt: build --full-refresh
      blocked: [stored_rows fails on 4 row(s)]
      rows: {"select id, lsn from silver.item": [[1, 5], [3, 5], [4, 5], [5, 5]]}
    - sql: update bronze.feed set lsn = 6
      dbt: build --full-refresh
      rows: {"select id, lsn from silver.item": [[1, 6], [2, 6], [3, 6], [4, 6], [5, 6]]}

a_row_that_landed_before_all_time_is_not_passed_over:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: feed, materialization: incremental_by_key, unmapped: [$._ingested_at], fields: {id: int}}
  builds:
    - sql: create table bronze.feed as from (values (1, timestamp '2024-01-01'), (2, timestamp '-infinity')) t(id, _ingested_at)
      blocked: [_ingested_at_not_null fails on 1 row(s) (id=2)]

refresh_resurrects_a_deleted_key:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: feed, materialization: incremental_by_key, exclude: [{from: $.op, op: eq, values: [d]}], dedupe: {keep: latest_by, field: lsn, tie_break: [id]}, unmapped: [$._ingested_at], fields: {id: int, lsn: int}}
  builds:
    - sql: create table bronze.feed as from (values (1, 5, 'd', timestamp '2024-12-01'), (1, 3, 'i', timestamp '2024-12-20'), (2, 4, 'i', timestamp '2024-12-20')) t(id,lsn,op,_ingested_at)
    - sql: delete from bronze.feed where lsn = 5
      rows: {"select id from silver.item": [[2]]}
    - dbt: build --full-refresh
      blocked: [stored_rows]

new_field_and_swap:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: items, materialization: incremental_by_key, unmapped: [$._ingested_at], fields: {id: string, v: int}}
  builds:
    - sql: create table bronze.items as select *, timestamp '2024-12-01' as _ingested_at from (values ('a', 1, 1), ('b', 2, 1)) t(id, v, w)
    - edit: {"v: int": "v: int, w: int"}
      sql: delete from bronze.items where id = 'b'; insert into bronze.items values ('c', 3, 1, '2024-12-01')
      rows: {select id from silver.item: [[a], [b], [c]]}

id_moves_with_edit_untimed:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, ingestion: {row_id: $.r}, fields: {id: int}}
  builds:
    - sql: create table bronze.s as from (values (1, 'a', 0), (2, 'b', 0)) t(id, r, w)
    - sql: delete from bronze.s where id = 1
    - edit: {"id: int}": "id: int, w: int}"}
    - sql: insert into bronze.s values (3, 'a', 0)
      blocked: [row_id_unique]
      rows: {select id from silver.x: [[1], [2]]}

type2_key_edit:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, scd: type2, fields: {id: int, v: int}}
  builds:
    - sql: create table bronze.s as from (values (1, 1), (2, 2)) t(id, v)
    - sql: update bronze.s set v = 5
    - {edit: {"key: [id]": "key: [id, w]", "v: int": "v: int, w: {type: int, from: $.id}"}, blocked: [x], rows: {select count(*) from silver.x: [[4]]}}

ingestion_added_later:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, quarantine: {retention: 90d}, fields: {id: int, v: int}}
  builds:
    - sql: create table bronze.s as select id, case when id = 4 then 'x' else '1' end as v, timestamp '2024-11-01' + to_days(id::int*10) as at1, timestamp '2024-01-01' as at2 from range(1,5) r(id)
    - edit: {"source: s,": "source: s, ingestion: {ingested_at: $.at1},"}
      sql: delete from bronze.s where id = 1; update bronze.s set v = '2' where id = 2
      rows: &k {"select id, v from silver.x": [[1, 1], [2, 2], [3, 1]], select count(*) from silver.x__reject where resolved_at is null: [[1]]}
    - edit: {"at1": "at2"}
      rows: *k
    - sql: update bronze.s set v = '7', at2 = '2024-01-02' where id = 3
      rows: {"select id, v from silver.x": [[1, 1], [2, 2], [3, 7]]}
    - edit: {"ingested_at: $.at2": "row_id: $.id"}
      sql: update bronze.s set v = '8' where id = 3
      rows: {"select id, v from silver.x": [[1, 1], [2, 2], [3, 8]], select count(*) from silver.x__reject where resolved_at is null: [[1]]}

stamp_moves_back:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, unmapped: [$._ingested_at], fields: {id: int, v: int}}
  builds:
    - sql: create table bronze.s as from (values (1, 1, timestamp '2099-01-01'), (2, 2, timestamp '2024-12-01')) t(id, v, _ingested_at)
    - sql: update bronze.s set v = 5, _ingested_at = '2024-12-20' where id = 1
      rows: {"select id, v from silver.x": [[1, 5], [2, 2]]}
    - sql: insert into bronze.s values (3, 3, '2024-12-21')
      rows: {select count(*) from silver.x: [[3]]}

dated_merged_move:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], scd: type2, history: {changed_at: t}, fields: {id: {type: int}, t: {type: date}}}
    ---
    {mapping_version: 1, source: live, target: item, key: {id: {from: $.id}}, fields: {t: {from: $.t}}}
    ---
    {mapping_version: 1, source: archive, target: item, key: {id: {from: $.id}}, fields: {t: {from: $.t}}}
  builds:
    - sql: create table bronze.live as select 1 as id, date '2024-01-01' as t; create table bronze.archive as select 2 as id, date '2024-01-01' as t
    - sql: alter table bronze.live rename to fresh
      edit: {"source: live": "source: fresh"}
      rows: {select id from silver.item: [[1], [2]]}

dated_late_between_edit_current:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: s, scd: type2, history: {changed_at: t}, quarantine: {retention: 90d}, ingestion: {row_id: $.id}, unmapped: [$._ingested_at], fields: {id: int, t: date, v: int}}
  builds:
    - sql: create table bronze.s as select id, date '2024-01-01' as t, '1' as v, timestamp '2024-12-01' as _ingested_at from range(1,3) r(id)
    - sql: update bronze.s set v = '2', t = '2024-02-01', _ingested_at = '2024-12-02' where id = 1
    - sql: update bronze.s set v = 'x', _ingested_at = '2024-12-03' where id = 1
      rows: {"select v, valid_to from silver.item where id = 1 and v = 1": [[1, "2024-02-01 00:00:00"]]}
