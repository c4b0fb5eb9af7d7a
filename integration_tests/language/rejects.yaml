merged_elements_are_replayed_without_their_secrets:
  specs: |
    spec_version: 1
    entities:
      line:
        grain: a row
        key: [id, place]
        materialization: incremental_by_key
        quarantine: {retention: 30d, redact: ["$.doc.card", "$.email"]}
        fields: {id: int, place: int, raw: int, mapping: string}
    ---
    mapping_version: 1
    source: web
    target: line
    each: $.doc.lines
    unmapped: [$.email, $.note]
    key: {id: {from: $.id}, place: {from: "@index"}}
    fields:
      raw: {from: "@.n", quality: [{rule: range, min: 0, on_fail: quarantine}]}
      mapping: {from: $.doc.shop}
    ---
    mapping_version: 1
    source: till
    target: line
    unmapped: [$._source_row_id, $._load_id, $._ingested_at]
    key: {id: {from: $.id}, place: {value: 0}}
    fields:
      raw: {from: $.n, quality: [{rule: range, min: 0, on_fail: quarantine}]}
  builds:
    - sql: |
        create table bronze.web as from (values
          (1, {card: 'hush', shop: 'a', lines: [{n: 1}, {n: -1}, {n: -9}]}, 'hush', 'kept'),
          (2, {card: 'hush', shop: 'b', lines: []}, 'hush', ''), (3, null, 'hush', '')) t(id, doc, email, note);
        create table bronze.till as from (values (7, -2.0::double, 'r', 'L', timestamptz '2024-05-30 00:00:00Z'))
          t(id, n, _source_row_id, _load_id, _ingested_at)
      rows:
        select id, place, raw, mapping, _source from silver.line: [[1, 0, 1, a, web]]
        select source_relation, raw->>'note', raw::text like '%hush%' from silver.line__reject:
          [[web, kept, false], [web, kept, false], [till, null, false]]
        select count(*) from silver.line__ledger t where t::text like '%hush%': [[0]]
        select sum(rows_evaluated), sum(rows_quarantined), sum(rows_excluded), sum(rows_failed) from gold.mart_data_quality: [[4, 3, 2, 3]]
    - sql: delete from bronze.web; delete from bronze.till
      edit: {"min: 0": "min: -5"}
      then: replay
      rows: &replayed
        select id, place, raw, mapping from silver.line: [[1, 0, 1, a], [1, 1, -1, a], [7, 0, -2, null]]
        select count(*), count(resolved_at) from silver.line__reject: [[3, 2]]
    - {then: replay, rows: *replayed}
    - sql: insert into bronze.till values (1, 5, 's', 'L', '2024-06-02')
      rows: &moved {"select raw, _source from silver.line where id = 1 and place = 0": [[5, till]]}
    - sql: "insert into bronze.web values (1, {card: 'hush', shop: 'a', lines: [{n: 1}]}, 'hush', '')"
      blocked: [key_unique]
      rows: *moved

repairs_feed_what_follows:
  files:
    steps/squeeze.sql: upper(trim(coalesce(:v, 'zz')))
    steps/squeeze.yaml: |
      {ref: squeeze, version: 1, kind: sql_macro, determinism: pure, runtime_lock: none, accepts: {v: string},
       outputs: {value: {grain: row, key: [v], produces: {v: {type: string}}}}}
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [code]
        source: items
        materialization: incremental_by_key
        quarantine: {retention: 9d}
        dedupe: {keep: latest_by, field: rev, tie_break: [code]}
        quality: [{rule: expression, name: short, expr: "length(word) < 3", on_fail: flag}]
        fields:
          code: string
          rev: int
          word:
            type: string
            quality:
              - {rule: pattern, regex: "[A-Z]{2}", on_fail: repair, repair: {via: squeeze@1, fallback: quarantine}}
              - {rule: unique, on_fail: flag}
          other: {type: string, quality: [{rule: not_null, on_fail: repair, repair: {via: squeeze@1, fallback: flag}}]}
          both: {type: string, expr: word || other}
  builds:
    - sql: |
        create table bronze.items as from (values ('a', 1, ' no ', null), ('b', 1, 'NO', 'x'), ('c', 1, 'nor', 'x'), ('d', 1, null, 'x')) t(code, rev, word, other)
      rows:
        select code, "both", _quality_repairs, _quality_flags, _quality_ok from silver.item:
          - [a, NOZZ, [other_not_null, word_pattern], [word_unique], false]
          - [b, NOx, [], [word_unique], false]
          - [d, null, [], [], true]
        select raw->>'word', failed_rules from silver.item__reject: [[nor, [short, word_pattern]]]
        select rule, rows_failed from gold.mart_data_quality where rule like 'word_p%': [[word_pattern, 2]]
    - sql: delete from bronze.items; insert into bronze.items values ('b', 2, 'SE', 'x')
      rows:
        select code, _quality_flags from silver.item: [[a, []], [b, []], [d, []]]

a_bad_newest_row_takes_its_key_out:
  specs: |
    spec_version: 1
    entities:
      whole: &item
        grain: a row
        key: [id]
        source: items
        ingestion: {ingested_at: $.meta.at, load_id: "$['Load Id']", row_id: $.rid}
        dedupe: {keep: latest_by, field: rev, tie_break: [_load_id]}
        quarantine: {retention: 9d}
        fields: {id: int, rev: int, n: int}
      grown: {<<: *item, materialization: incremental_by_key}
      kept: {<<: *item, scd: type2}
  builds:
    - sql: |
        create table bronze.items as select id, rev, n, rid, 9 as "Load Id", {'at': timestamptz '2024-05-30 00:00:00Z'} as meta
        from (values ('1', 1, '1', 'a'), ('01', null, '9', 'b'), ('2', 1, 'x', 'c'), ('3', 1, '3', 'd'), ('3', 1, '4', 'e')) t(id, rev, n, rid)
      rows:
        select id, n, _ingested_at::text from silver.grown: [[1, 1, "2024-05-30 00:00:00"], [3, 4, "2024-05-30 00:00:00"]]
    - sql: |
        insert into bronze.items select id, rev, n, rid, 9, {'at': timestamptz '2024-05-29 00:00:00Z'}
        from (values ('1', 2, 'x', 'f'), ('2', 2, '2', 'g'), ('3', 0, 'x', 'h')) t(id, rev, n, rid)
      then: replay
      rows:
        select id, n from silver.whole: &current [[2, 2], [3, 4]]
        select id, n from silver.grown: *current
        select id, n from silver.kept where valid_to is null: *current
        select _source_row_id, resolved_at is null from silver.whole__reject: &rejects [[c, false], [f, true]]
        select _source_row_id, resolved_at is null from silver.grown__reject: *rejects
        select distinct rows_evaluated, rows_quarantined, rows_deduped from gold.mart_data_quality where rule = '(entity)': [[3, 1, 5]]

a_replay_never_revives_a_stale_row:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        materialization: incremental_by_key
        quarantine: {retention: 9d}
        fields: {id: int, n: {type: int, quality: [{rule: range, min: 0, on_fail: quarantine}]}}
  builds:
    - sql: create table bronze.items as from (values (1, -1), (2, 2)) t(id, n)
    - sql: delete from bronze.items; insert into bronze.items values (1, 1), (2, -2)
    - sql: delete from bronze.items
      edit: {"min: 0": "min: -9"}
      then: replay
      rows: &newest
        select id, n from silver.item: [[1, 1], [2, -2]]
        select count(*), count(resolved_at) from silver.item__reject: [[2, 2]]
    - rows: *newest

orphans_find_late_parents:
  specs: |
    spec_version: 1
    entities:
      parent: {grain: a row, key: [id], source: parents, fields: {id: string}}
      held: &child
        grain: a row
        key: [id]
        source: children
        materialization: incremental_by_key
        unmapped: [$._ingested_at, $._source_row_id]
        quarantine: {retention: 9d}
        quality: [{rule: referential, via: held_by, on_missing: quarantine}]
        fields: {id: int, parent: string}
      kept: {<<: *child, quality: [{rule: referential, via: kept_by, on_missing: unknown_member}]}
    relationships:
      - {name: held_by, from: held, to: parent, via: {parent: id}, cardinality: many_to_one}
      - {name: kept_by, from: kept, to: parent, via: {parent: id}, cardinality: many_to_one}
  builds:
    - sql: |
        create table bronze.parents as from (values ('a')) t(id);
        create table bronze.children as from (values (1, 'a', 'r1', date '2024-01-01'), (2, 'b', 'r2', '2024-01-01'),
          (3, null, 'r3', '2024-05-01')) t(id, parent, _source_row_id, _ingested_at)
      rows:
        select id, parent from silver.kept: [[1, a], [2, __unknown__], [3, null]]
        select id from silver.held: [[1], [3]]
    - sql: update bronze.parents set id = 'b'; delete from bronze.children
      rows:
        select id, parent from silver.kept: [[1, __unknown__], [2, b], [3, null]]
        select id from silver.held: [[2], [3]]
        select _source_row_id, resolved_at is null from silver.held__reject: [[r1, true], [r2, false]]

an_incremental_entity_through_edits:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        materialization: incremental_by_key
        unmapped: [$._ingested_at]
        arrival_lag: 1h
        exclude: [{from: $.gone, op: eq, values: [true]}]
        fields:
          id: int
          n: {type: int}
          word: {type: string, transform: [trim]}
  builds:
    - sql: |
        create table bronze.items as from (values (1, 1, 'a', 'm', false, timestamp '2024-01-01'), (2, 2, 'b', 'm', false, '2024-02-01'),
          (3, 3, 'c', 'm', false, '2024-02-01')) t(id, n, word, more, gone, _ingested_at)
    - edit: {"[trim]}": "[upper]}\n      more: string", "n: {type: int}": "n: {type: int, quality: [{rule: range, max: 1, on_fail: flag}]}"}
      sql: update bronze.items set gone = true where id = 3
      rows:
        select id, word, more, _quality_flags from silver.item: [[1, A, m, []], [2, B, m, [n_range_max]]]
    - edit: {"arrival_lag: 1h": "quarantine: {retention: 9d}", "on_fail: flag": "on_fail: quarantine"}
      rows:
        select id from silver.item: [[1]]
    - edit: {"      more: string": "      rest: {type: string, from: $.more, renamed_from: more}", "max: 1": "max: 2"}
      rows:
        select id, rest from silver.item: [[1, m], [2, m]]
        select count(*), count(resolved_at) from silver.item__reject: [[1, 1]]

dated_history_with_repeats_and_rejects:
  specs: |
    spec_version: 1
    entities:
      price:
        grain: a row
        key: [id]
        source: prices
        scd: type2
        history: {changed_at: day}
        quarantine: {retention: 9d}
        fields: {id: int, day: date, n: {type: int, quality: [{rule: range, min: 0, on_fail: quarantine}]}}
  builds:
    - sql: create table bronze.prices as from (values (1, '2024-01-01', 1), (1, '2024-02-01', -1), (1, '2024-03-01', null), (1, null, 4)) t(id, day, n)
      rows:
        select n, valid_from::date, valid_to::date from silver.price: [[1, 2024-01-01, 2024-03-01], [null, 2024-03-01, null]]
    - sql: delete from bronze.prices; insert into bronze.prices values (1, '2023-01-01', 0), (1, '2024-01-01', 1)
      edit: {"min: 0": "min: -1"}
      then: replay
      rows:
        select n, valid_from::date, valid_to::date from silver.price:
          [[0, 2023-01-01, 2024-01-01], [1, 2024-01-01, 2024-02-01], [-1, 2024-02-01, 2024-03-01], [null, 2024-03-01, null]]

a_replay_spares_rows_that_were_stored_without_raw:
  specs: |
    spec_version: 1
    entities:
      parent: {grain: a row, key: [id], source: parents, fields: {id: string}}
      child:
        grain: a row
        key: [id]
        source: children
        materialization: incremental_by_key
        unmapped: [$._ingested_at, $._source_row_id]
        quarantine: {retention: 9d}
        quality: []
        fields: {id: int, parent: string}
    relationships:
      - {name: held_by, from: child, to: parent, via: {parent: id}, cardinality: many_to_one}
  builds:
    - sql: |
        create table bronze.parents as from (values ('a')) t(id);
        create table bronze.children as from (values (1, 'b', 'r1', date '2024-01-01'), (2, 'a', 'r2', '2024-05-01'))
          t(id, parent, _source_row_id, _ingested_at)
    - edit: {"quality: []": "quality: [{rule: referential, via: held_by, on_missing: quarantine}]"}
      then: replay
      rows:
        select failed_rules, key_values->>'id' from silver.child__reject: [[[held_by_referential], "1"]]
    - sql: insert into bronze.parents values ('b')
      rows:
        select id, parent from silver.child: [[1, b], [2, a]]
    - sql: delete from bronze.parents where id = 'b'
      rows:
        select id from silver.child: [[2]]
    - edit: {"quality: [{rule: referential, via: held_by, on_missing: quarantine}]": "quality: []"}
      rows:
        select id, parent, _quality_flags from silver.child: [[1, b, []], [2, a, []]]
        select count(*), count(resolved_at) from silver.child__reject: [[1, 1]]

an_element_with_no_key_goes_when_its_row_is_mended:
  specs: |
    spec_version: 1
    entities:
      line:
        grain: a row
        key: [id, sku]
        source: orders
        each: $.skus
        materialization: incremental_by_key
        unmapped: [$._source_row_id]
        quarantine: {retention: 9d}
        fields: {id: int, sku: {type: int, from: "@"}}
  builds:
    - sql: create table bronze.orders as from (values (1, ['7', 'x'], 'a'), (2, ['x'], 'b')) t(id, skus, _source_row_id)
    - sql: delete from bronze.orders; insert into bronze.orders values (1, ['7'], 'a')
      rows:
        select _source_row_id, resolved_at is null from silver.line__reject: [[a, false], [b, true]]
        select sum(rows_evaluated), sum(rows_quarantined) from gold.mart_data_quality: [[2, 1]]

a_full_entity_turns_incremental:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        materialization: full
        unmapped: [$._ingested_at, $._source_row_id]
        quarantine: {retention: 9d}
        fields: {id: int, n: int}
  builds:
    - sql: |
        create table bronze.items as from (values (1, '1', 'a', date '2024-05-01'), (2, 'x', 'b', '2024-05-01'), (3, '3', 'c', '2024-05-03'))
          t(id, n, _source_row_id, _ingested_at)
    - edit: {"materialization: full": "materialization: incremental_by_key"}
      sql: update bronze.items set n = '2' where id = 2; insert into bronze.items values (4, '4', 'd', '2024-05-02')
      rows:
        select id, n from silver.item: [[1, 1], [2, 2], [3, 3], [4, 4]]
        select count(*), count(resolved_at) from silver.item__reject: [[1, 1]]

a_replay_resolves_rejects_that_the_ledger_never_saw:
  specs: |
    spec_version: 1
    entities:
      plain: &item
        grain: a row
        key: [id]
        source: items
        materialization: full
        quarantine: {retention: 9d}
        fields: {id: int, rev: int, n: int}
      ranked: {<<: *item, dedupe: {keep: latest_by, field: rev, tie_break: [id]}}
  builds:
    - sql: create table bronze.items as select range as id, 1 as rev, 'x' as n from range(9)
    - edit: {"materialization: full": "materialization: incremental_by_key"}
      sql: update bronze.items set n = '1' where id < 8; delete from bronze.items where id = 8
      then: replay
      rows: &mended
        select count(*) from silver.plain: [[8]]
        select count(*) from silver.ranked: [[8]]
        select count(*), count(resolved_at) from silver.plain__reject: [[9, 8]]
        select count(*), count(resolved_at) from silver.ranked__reject: [[9, 8]]
    - {then: replay, rows: *mended}

a_replay_brings_back_no_element_that_its_row_has_lost:
  specs: |
    spec_version: 1
    entities:
      line:
        grain: a row
        key: [id, n]
        source: orders
        each: $.ns
        materialization: full
        unmapped: [$._source_row_id]
        quarantine: {retention: 9d}
        fields: {id: int, n: {type: int, from: "@", quality: [{rule: range, min: 0, on_fail: quarantine}]}}
  builds:
    - sql: create table bronze.orders as from (values (1, [7, -1], 'a'), (2, [-2], 'b')) t(id, ns, _source_row_id)
    - sql: delete from bronze.orders; insert into bronze.orders values (1, [7], 'a')
      edit: {"materialization: full": "materialization: incremental_by_key", "min: 0": "min: -9"}
      then: replay
      rows:
        select id, n from silver.line: [[1, 7], [2, -2]]
        select count(*), count(resolved_at) from silver.line__reject: [[2, 2]]

an_old_reject_outranks_nothing_once_quarantine_is_removed:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        materialization: incremental_by_key
        quarantine: {retention: 9d}
        fields: {id: int, n: int}
  builds:
    - sql: create table bronze.items as select 1 as id, '1' as n
    - sql: insert into bronze.items values (1, 'x')
    - sql: delete from bronze.items where n = 'x'
      edit: {"quarantine: {retention: 9d}": ""}
      rows:
        select id, n from silver.item: [[1, 1]]
