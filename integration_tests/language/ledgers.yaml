a_delete_outlasts_pruning_and_late_rows_in_every_kind_of_entity:
  specs: |
    spec_version: 1
    entities:
      f: {grain: a row, key: [id], source: s, exclude: &x [{from: $.op, op: eq, values: [d]}], dedupe: &d {keep: latest_by, field: lsn, tie_break: [id]}, fields: &f {id: {type: int, from: [$.after.id, $.before.id]}, lsn: int, v: {type: int, from: $.after.v, required: true}}}
      i: {grain: a row, key: [id], source: s, materialization: incremental_by_key, exclude: *x, dedupe: *d, unmapped: [$._ingested_at], fields: *f}
      o: {grain: a row, key: [id], source: s, scd: type2, exclude: *x, dedupe: *d, fields: *f}
      oi: {grain: a row, key: [id], source: s, scd: type2, materialization: incremental_by_key, exclude: *x, dedupe: *d, unmapped: [$._ingested_at], fields: *f}
      t: {grain: a row, key: [id], source: s, scd: type2, history: {changed_at: t}, exclude: *x, unmapped: [$._ingested_at], fields: {id: {type: int, from: [$.after.id, $.before.id]}, t: timestamp, v: {type: int, from: $.after.v, required: true}}}
  builds:
    - sql: |
        create table bronze.s (lsn int, op text, before json, after json, t timestamp, _ingested_at timestamp);
        insert into bronze.s values (1,'c',null,'{"id":1,"v":1}','2023-01-01','2023-12-01'),(2,'c',null,'{"id":2,"v":2}','2023-01-02','2023-12-01'),(9,'d','{"id":3}',null,'2023-01-09','2023-12-01')
    - sql: |
        delete from bronze.s where lsn = 9; insert into bronze.s values (5,'d','{"id":1}','{"v":"x"}','2023-01-05','2023-12-20')
      rows: &a
        select id from silver.f: [[2]]
        select id from silver.i: [[2]]
        select id from silver.o where valid_to is null: [[2]]
        select id from silver.oi where valid_to is null: [[2]]
        select id from silver.t where valid_to is null: [[2]]
    - sql: insert into bronze.s values (4,'u',null,'{"id":1,"v":4}','2023-01-04','2023-12-25'), (3,'c',null,'{"id":3,"v":3}','2023-01-03','2023-12-25')
      rows:
        select id from silver.i: [[2]]
        select id from silver.oi where valid_to is null: [[2]]
        select id, v, day(valid_to) from silver.t: [[1,1,4],[1,4,5],[2,2,null],[3,3,9]]

an_emptied_source_blocks_only_what_would_drop_its_rows:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, unmapped: [$._ingested_at], fields: {id: int}}
  builds:
    - sql: create table bronze.s as select id, timestamp '2023-12-01' as _ingested_at from range(1,4) r(id) where false
    - sql: insert into bronze.s select id, '2023-12-01' from range(1,4) r(id)
    - {sql: delete from bronze.s, rows: &k {select count(*) from silver.x: [[3]]}}
    - {dbt: build --full-refresh, blocked: ["entity 'x'"], rows: *k}
    - {edit: {"materialization: incremental_by_key": "materialization: incremental_by_key, deletes: remove"}, blocked: ["entity 'x'"], rows: *k}
    - {sql: "insert into bronze.s values (1, '2023-12-01')", rows: {select id from silver.x: [[1]]}}
    - {sql: delete from bronze.s, env: {BLOOMERY_ALLOW_LOSS: x}, rows: {select id from silver.x: []}}
    - {rows: {select id from silver.x: []}}

the_share_of_rejects_is_of_the_new_rows:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, unmapped: [$._ingested_at], quarantine: {retention: 90d, fail_above: 10%}, fields: {id: int, v: int}}
  builds:
    - sql: create table bronze.s as select id, '1' as v, timestamp '2023-12-01' as _ingested_at from range(100) r(id)
    - {sql: "insert into bronze.s select id, 'x', '2023-12-02' from range(100, 105) r(id)", blocked: [fail_above]}
    - {sql: "insert into bronze.s select id, '1', '2023-12-02' from range(105, 200) r(id)"}
    - {rows: {select count(*) from silver.x: [[195]]}}

copies_and_mended_rejects_pass_and_a_moved_row_id_blocks:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, quarantine: {retention: 90d}, unmapped: [$._ingested_at, $._source_row_id], fields: {id: int, v: int}}
  builds:
    - sql: create table bronze.s as from (values ('1', '1', 'a', timestamp '2023-11-01'), ('2', '2', 'b', timestamp '2023-12-01'), ('oops', '3', 'c', timestamp '2023-11-01'), ('4', 'x', 'd', timestamp '2023-11-01')) t(id, v, _source_row_id, _ingested_at)
    - sql: insert into bronze.s select id, v, _source_row_id, '2023-12-20' from bronze.s
      rows: {select id from silver.x: [[1], [2]], select count(*) from silver.x__reject where resolved_at is null: [[2]]}
    - sql: delete from bronze.s where _ingested_at < '2023-12-10'
      rows: {select id from silver.x: [[1], [2]], select count(*) from silver.x__reject where resolved_at is null: [[2]]}
    - sql: update bronze.s set id = '3', _ingested_at = '2023-12-22' where id = 'oops'; update bronze.s set id = '5', v = '5', _ingested_at = '2023-12-22' where id = '4'
      rows: {select id from silver.x: [[1], [2], [3], [5]], select count(*) from silver.x__reject where resolved_at is null: [[0]]}
    - sql: update bronze.s set id = '9', _ingested_at = '2023-12-23' where id = '1'
      blocked: [row_id_unique]
    - env: {BLOOMERY_ALLOW_LOSS: x}
      rows: {select id from silver.x: [[9], [2], [3], [5]]}
    - sql: delete from bronze.s where id = '2'
    - sql: insert into bronze.s values ('7', 'x', 'b', '2023-12-24')
      blocked: [row_id_unique]

a_row_gives_way_to_an_excluded_one_once_it_has_left:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, exclude: [{from: $.op, op: eq, values: [d]}], unmapped: [$._ingested_at], fields: {id: int}}
  builds:
    - sql: create table bronze.s as from (values (1, 'i', timestamp '2023-11-01'), (2, 'i', timestamp '2023-11-01')) t(id, op, _ingested_at)
    - sql: insert into bronze.s values (1, 'd', '2023-12-01')
      rows: {select id from silver.x: [[1], [2]]}
    - sql: delete from bronze.s where _ingested_at < '2023-11-15'
      rows: {select id from silver.x: [[2]]}

replay_publishes_what_the_source_last_said:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, quarantine: {retention: 90d}, unmapped: [$._ingested_at], fields: {id: int, v: {type: int, quality: [{rule: range, min: 0, on_fail: quarantine}]}}}
  builds:
    - sql: create table bronze.s as select *, timestamp '2023-12-01' as _ingested_at from (values (1, -5), (2, 2), (3, -3), (4, -4)) t(id, v)
    - sql: update bronze.s set v = -9, _ingested_at = '2023-12-20' where id = 1; update bronze.s set v = 3, _ingested_at = '2023-12-20' where id = 3; delete from bronze.s where id = 4
      rows: {select count(*) from silver.x__reject where resolved_at is null: [[2]]}
    - edit: {"min: 0": "min: -100"}
      then: replay
      rows: {"select id, v from silver.x": [[1, -9], [2, 2], [3, 3], [4, -4]], select count(*) from silver.x__reject where resolved_at is null: [[0]]}
    - {rows: {select count(*) from silver.x: [[4]]}}
    - {dbt: build --full-refresh, blocked: ["entity 'x'"]}

replay_does_not_bring_back_a_removed_reject:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, deletes: remove, quarantine: {retention: 90d}, unmapped: [$._ingested_at], fields: {id: int, v: {type: int, quality: [{rule: range, min: 0, on_fail: quarantine}]}}}
  builds:
    - sql: create table bronze.s as select *, timestamp '2023-12-01' as _ingested_at from (values (1, -5), (2, 2)) t(id, v)
    - sql: delete from bronze.s where id = 1
    - edit: {"min: 0": "min: -100"}
      then: replay
      rows: {select id from silver.x: [[2]]}

departed_rows_block_each_materialization_that_would_drop_them:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, fields: {id: int, v: int}}
  builds:
    - sql: create table bronze.s as from (values (1, 1), (2, 2)) t(id, v)
    - sql: delete from bronze.s where id = 1
    - {edit: {"materialization: incremental_by_key": "scd: type2"}, blocked: ["entity 'x'"]}
    - {edit: {"scd: type2": "partition_by: [v]"}, blocked: ["entity 'x'"]}
    - {edit: {"partition_by: [v]": "materialization: full"}, blocked: ["entity 'x'"]}
    - {edit: {"materialization: full": "materialization: incremental_by_partition, partition_by: [v]"}, rows: {select id from silver.x: [[1], [2]]}}

a_key_that_only_history_holds_is_closed_but_not_dropped:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, scd: type2, fields: {id: int, v: int}}
  builds:
    - sql: create table bronze.s as from (values (1, 1), (2, 2)) t(id, v)
    - sql: delete from bronze.s where id = 1
    - {edit: {"scd: type2": "materialization: incremental_by_key"}, blocked: ["entity 'x'"]}
    - {edit: {"materialization: incremental_by_key": "scd: type2, history: {deletes: close}"}, rows: {"select id, valid_to is null from silver.x": [[1, false], [2, true]]}}

a_new_key_field_blocks_on_departed_rows:
  specs: |
    spec_version: 1
    entities:
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, unmapped: [$._ingested_at], fields: {id: int, v: int}}
  builds:
    - sql: create table bronze.s as select id, 1 as v, 1 as w, timestamp '2023-11-01' + to_days(id::int*10) as _ingested_at from range(1,5) r(id)
    - sql: delete from bronze.s where id = 2
    - edit: {"key: [id]": "key: [id, w]", "v: int": "v: int, w: int"}
      blocked: ["entity 'x'"]
    - env: {BLOOMERY_ALLOW_LOSS: x}
      rows: {select id from silver.x: [[1], [3], [4]]}

departed_orphans_return_with_their_parents:
  specs: |
    spec_version: 1
    entities:
      c: {grain: a row, key: [id], source: c, fields: {id: int}}
      x: {grain: a row, key: [id], source: s, materialization: incremental_by_key, quarantine: {retention: 90d}, unmapped: [$._ingested_at], quality: [{rule: referential, via: r, on_missing: quarantine}], fields: {id: int, cid: int}}
    relationships:
      - {name: r, from: x, to: c, via: {cid: id}, cardinality: many_to_one}
  builds:
    - sql: create table bronze.c as from (values (1), (2)) t(id); create table bronze.s as select id, id as cid, timestamp '2023-10-01' + to_days(id::int*10) as _ingested_at from range(1,5) r(id)
    - {sql: "insert into bronze.c values (3); delete from bronze.s where id in (2, 4); delete from bronze.c where id = 2", rows: {select id from silver.x: [[1], [3]]}}
    - {dbt: build --full-refresh}
    - {sql: "insert into bronze.c values (2), (4)", then: replay, rows: {select id from silver.x: [[1], [2], [3], [4]]}}
    - {rows: {select id from silver.x: [[1], [2], [3], [4]]}}

a_resent_row_of_a_feed_replaces_its_elements:
  specs: |
    spec_version: 1
    entities:
      i: {grain: a line, key: [o, n], source: s, each: $.lines, materialization: incremental_by_key, dedupe: {keep: latest_by, field: t, tie_break: [sku]}, unmapped: [$._ingested_at], fields: &f {o: {type: int, from: $.id}, t: int, n: {type: int, from: "@index"}, sku: {type: string, from: "@.sku"}}}
      f: {grain: a line, key: [o, n], source: s, each: $.lines, dedupe: {keep: latest_by, field: t, tie_break: [sku]}, exclude: &x [{from: $.op, op: eq, values: [d]}], fields: *f}
      k: {grain: a line, key: [o, sku], source: s, each: $.lines, materialization: incremental_by_key, dedupe: {keep: latest_by, field: t, tie_break: [n]}, exclude: *x, unmapped: [$._ingested_at], fields: *f}
      h: {grain: a line, key: [o, n], source: s, each: $.lines, scd: type2, dedupe: {keep: latest_by, field: t, tie_break: [sku]}, exclude: *x, fields: *f}
  builds:
    - sql: |
        create table bronze.s as select id, lines::json as lines, 1 as t, 'i' as op, timestamp '2023-11-01' as _ingested_at from (values (1, '[{"sku":"a"},{"sku":"b"},{"sku":"c"}]'), (2, '[{"sku":"d"}]'), (3, '[{"sku":"e"}]')) t(id, lines)
    - sql: |
        insert into bronze.s values (1, '[{"sku":"b"}]', 2, 'u', '2023-12-01'), (2, null, 2, 'd', '2023-12-01')
      rows:
        select sku from silver.i: [[b], [e]]
        select sku from silver.f: [[b], [e]]
        select sku from silver.k: [[a], [b], [c], [d], [e]]
        select sku from silver.h where valid_to is null: [[b], [e]]
    - sql: delete from bronze.s where t = 1 and id < 3
      rows: {select sku from silver.i: [[b], [e]], select sku from silver.k: [[b], [e]]}

a_refresh_keeps_the_deletes_of_a_dated_history:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: s, scd: type2, history: {changed_at: t}, exclude: [{from: $.op, op: eq, values: [d]}], fields: {id: int, t: date}}
  builds:
    - sql: create table bronze.s as from (values (1, date '2023-01-01', 'i'), (1, date '2023-02-01', 'd'), (2, date '2023-02-01', 'i')) x(id, t, op)
    - {sql: delete from bronze.s, dbt: build --full-refresh, rows: {"select id, valid_to is null from silver.item": [[1, false], [2, true]]}}

late_rows_are_found_whatever_the_type_of_the_ingestion_time:
  specs: |
    spec_version: 1
    entities:
      a: {grain: a row, key: [id], source: a, materialization: incremental_by_key, deletes: remove, unmapped: [$._ingested_at], fields: {id: int}}
      b: {grain: a row, key: [id], source: b, materialization: incremental_by_key, deletes: remove, unmapped: [$._ingested_at], fields: {id: int}}
      c: {grain: a row, key: [id], source: c, materialization: incremental_by_key, deletes: remove, unmapped: [$._ingested_at], fields: {id: int}}
      d: {grain: a row, key: [id], source: d, materialization: incremental_by_key, deletes: remove, unmapped: [$._ingested_at], fields: {id: int}}
  builds:
    - sql: |
        create table bronze.a as from (values (1, '2023-12-20T00:30:00+05:30'), (2, '2023-11-01 23:00:00 -1100')) t(id, _ingested_at);
        create view bronze.b as select id, replace(_ingested_at, ' -', '-')::timestamptz as _ingested_at from bronze.a;
        create view bronze.c as select id, left(_ingested_at, 10)::date as _ingested_at from bronze.a;
        create view bronze.d as select id, (left(_ingested_at, 10) || ' 00:59:59.9999999')::timestamp_ns as _ingested_at from bronze.a
    - sql: insert into bronze.a values (3, '2023-10-01T23:30:00-11:00'), (4, '2099-01-01T00:00:00Z'), (5, '1969-12-31T23:30:00Z'); delete from bronze.a where id = 2
      rows:
        select id from silver.a: &i [[1], [3], [4], [5]]
        select id from silver.b: *i
        select id from silver.c: *i
        select id from silver.d: *i
