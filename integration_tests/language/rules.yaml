each_assert_blocks_by_itself:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        quarantine: {retention: 1d}
        fields:
          id: int
          low: {type: int, assert: {min: 1, not_null: false}}
          high: {type: date, assert: {max: 2024-01-31}}
          country: {type: string, assert: {enum: [NO, 010]}}
          size: {type: "decimal(3,1)", assert: {enum: [1, 2.5]}}
          code: {type: string, assert: {regex: "^[a-z]+-"}}
  builds:
    - sql: |
        create table bronze.items as from (values (1, 1, '2024-01-31', 'NO', '1.0', 'a-1'), (2, 9, '2020-01-01', '010', '2.50', 'b-'),
          (3, null, null, null, null, null)) t(id, low, high, country, size, code)
    - sql: |
        insert into bronze.items values (4, 0, null, null, null, null), (5, null, '2024-02-01', null, null, null),
          (6, null, null, '10', null, null), (7, null, null, null, '2', null), (8, null, null, null, null, '1a-')
      blocked: [low_assert, (id=4), high_assert, (id=5), country_assert, (id=6), size_assert, (id=7), code_assert, (id=8)]
      rows:
        select id from silver.item: [[1], [2], [3]]
        select id from silver.item where not _quality_ok: []

each_field_rule_has_its_name:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        fields:
          id: int
          a: {type: int, from: $.n, quality: [{rule: range, min: 2, on_fail: flag}]}
          b: {type: int, from: $.n, quality: [{rule: range, max: 3, on_fail: flag}]}
          c: {type: float, from: $.n, quality: [{rule: range, min: 2, max: 3, on_fail: flag}]}
          d: {type: string, from: $.s, quality: [{rule: length, min: 2, on_fail: flag}]}
          e: {type: string, from: $.s, quality: [{rule: length, max: 3, on_fail: flag}]}
          f: {type: string, from: $.s, quality: [{rule: length, min: 2, max: 3, on_fail: flag}]}
          g: {type: int, from: $.n, quality: [{rule: in_set, values: [2, 3, 4], on_fail: flag}]}
          h: {type: string, from: $.s, quality: [{rule: charset, allow: [U+0061-U+0063], on_fail: flag}]}
          i: {type: string, from: $.s, quality: [{rule: not_null, on_fail: flag}]}
          j: {type: string, from: $.s, quality: [{rule: pattern, regex: "ab|abc", on_fail: flag}]}
          k: {type: bool, expr: a > 1, quality: [{rule: in_set, values: [true], on_fail: flag}]}
        quality: [{rule: expression, name: odd, expr: a % 2 = 1, on_fail: flag}]
  builds:
    - sql: create table bronze.items as from (values (1, 1, 'a'), (2, 2, 'ab'), (3, 3, 'abc'), (4, 4, 'abcd'), (5, null, null)) t(id, n, s)
      says: [item__a_range_min, item__odd]
      rows:
        select id, _quality_flags, _quality_ok from silver.item:
          - [1, [a_range_min, c_range, d_length_min, f_length, g_in_set, j_pattern, k_in_set], false]
          - [2, [odd], false]
          - [3, [], true]
          - [4, [b_range_max, c_range, e_length_max, f_length, h_charset, j_pattern, odd], false]
          - [5, [i_not_null], false]

the_most_severe_rule_wins_and_all_are_recorded:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        quarantine: {retention: 9d}
        quality:
          - {rule: expression, name: tall, expr: n < 10, on_fail: flag}
          - {rule: expression, name: giant, expr: n < 100, on_fail: quarantine}
          - {rule: expression, name: absurd, expr: n < 1000, on_fail: fail}
        fields:
          id: {type: int, quality: [{rule: coercible, on_fail: flag}, {rule: not_null, on_fail: flag}]}
          n: {type: int, required: true}
          strict: {type: int, quality: [{rule: coercible, on_fail: fail}]}
  builds:
    - sql: |
        create table bronze.items as from (values ('1', 1, '1'), ('2', 10, '1'), ('3', 100, '1'), ('4', null, '1'),
          (null, 5, '1'), ('x', 6, '1')) t(id, n, strict)
      rows: &kept
        select id, _quality_flags from silver.item: [[1, []], [2, [tall]]]
        select raw->>'n', failed_rules from silver.item__reject where coalesce(raw->>'id', '') <> 'x':
          [["100", [giant, tall]], [null, [n_not_null]], ["5", [id_not_null]]]
        select list_contains(failed_rules, 'id_coercible') from silver.item__reject where (raw->>'id') = 'x': [[true]]
    - sql: insert into bronze.items values ('7', 1000, '1'), ('8', 1, 'x')
      blocked: [absurd fails on 1, strict_coercible fails on 1]
      rows: *kept

implicit_rules_block_where_no_rejects_are_kept:
  specs: |
    spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, fields: {id: int, n: {type: int, required: true}, m: {type: int, required: false}}}
  builds:
    - sql: create table bronze.items as from (values (1, 1, null::int), (null, 2, 2), (3, null, 3)) t(id, n, m)
      blocked: [id_not_null fails on 1, n_not_null fails on 1]
      never_says: [m_not_null]

unique_holds_within_each_kind_of_partition:
  specs: |
    spec_version: 1
    entities:
      whole: &item
        grain: a row
        key: [id]
        source: items
        materialization: full
        fields: {id: int, shop: string, at: timestamp, code: {type: string, quality: [{rule: unique, on_fail: flag}]}}
      hourly: {<<: *item, partition_by: [hours(at)]}
      daily: {<<: *item, partition_by: [days(at)]}
      monthly: {<<: *item, partition_by: [months(at)]}
      yearly: {<<: *item, partition_by: [years(at)]}
      local: {<<: *item, partition_by: [shop, years(at)]}
  builds:
    - sql: |
        create table bronze.items as from (values (1, 'a', '2024-01-01 01:00', 'x'), (2, 'b', '2024-01-01 01:59', 'x'),
          (3, 'c', '2024-01-01 23:00', 'x'), (4, 'd', '2024-01-31 01:00', 'x'), (5, 'a', '2024-12-01 01:00', 'x'),
          (6, 'a', '2025-01-01 01:00', 'x'), (7, 'a', '2024-01-01 01:00', null), (8, 'a', '2024-01-01 01:00', null)) t(id, shop, "at", code)
      rows:
        select list(id order by id) from silver.whole where not _quality_ok: [[[1, 2, 3, 4, 5, 6]]]
        select list(id order by id) from silver.hourly where not _quality_ok: [[[1, 2]]]
        select list(id order by id) from silver.daily where not _quality_ok: [[[1, 2, 3]]]
        select list(id order by id) from silver.monthly where not _quality_ok: [[[1, 2, 3, 4]]]
        select list(id order by id) from silver.yearly where not _quality_ok: [[[1, 2, 3, 4, 5]]]
        select list(id order by id) from silver.local where not _quality_ok: [[[1, 5]]]

a_repair_takes_its_parameters_and_may_fall_back_to_blocking:
  files:
    steps/cap.sql: :v - :by
    steps/cap.yaml: |
      {ref: cap, version: 1, kind: sql_macro, determinism: pure, runtime_lock: none, accepts: {v: int},
       parameters: {by: {type: int, default: 1}}, outputs: {value: {grain: row, key: [v], produces: {v: {type: int}}}}}
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        fields:
          id: int
          n: {type: int, quality: [{rule: range, max: 10, on_fail: repair, repair: {via: cap@1, parameters: {by: 5}, fallback: fail}}]}
  builds:
    - sql: create table bronze.items as from (values (1, 10), (2, 15)) t(id, n)
      rows: &repaired
        select id, n, _quality_repairs from silver.item: [[1, 10, []], [2, 10, [n_range_max]]]
    - {sql: "insert into bronze.items values (3, 16)", blocked: [n_range_max fails on 1], rows: *repaired}

dedupe_follows_each_tie_break_in_turn:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        unmapped: [$._source_row_id]
        quarantine: {retention: 9d}
        dedupe: {keep: latest_by, field: rev, tie_break: [b, a]}
        fields: {id: int, rev: int, a: int, b: int}
  builds:
    - sql: |
        create table bronze.items as from (values
          (1, 10, 0, 0, 'a'), (1, 9, 9, 9, 'b'), (1, null, 9, 9, 'c'),
          (2, 1, 0, 2, 'd'), (2, 1, 9, 1, 'e'), (2, 1, 9, null, 'f'),
          (3, 1, 2, 1, 'g'), (3, 1, 1, 1, 'h'), (3, 1, null, 1, 'i'),
          (4, 1, 1, 1, 'k'), (4, 1, 1, 1, 'j'),
          (null, 1, 1, 1, 'l'), (null, 2, 1, 1, 'm')) t(id, rev, a, b, _source_row_id)
      rows:
        select id, _source_row_id from silver.item: [[1, a], [2, d], [3, g], [4, k]]
        select _source_row_id from silver.item__reject: [[l], [m]]
        select rows_evaluated, rows_quarantined, rows_deduped from gold.mart_data_quality where rule = '(entity)': [[6, 2, 7]]

each_to_one_side_is_checked:
  specs: |
    spec_version: 1
    entities:
      seat: {grain: a row, key: [id], source: seats, fields: {id: int, row: int, code: int}}
      ticket: {grain: a row, key: [id], source: tickets, fields: {id: int, row: int, code: int}}
    relationships:
      - {name: sold_as, from: seat, to: ticket, via: {row: row}, cardinality: one_to_many}
      - {name: held, from: seat, to: ticket, via: {code: id}, cardinality: one_to_one}
  builds:
    - sql: |
        create table bronze.seats as from (values (1, 1, 1), (2, 2, 2)) t(id, "row", code);
        create table bronze.tickets as from (values (1, 1, 1), (2, 1, 1)) t(id, "row", code)
    - {sql: 'update bronze.seats set "row" = 1', blocked: ["'seat'", sold_as_unique], never_says: [held]}
    - {sql: 'update bronze.seats set "row" = id, code = 1', blocked: ["'seat'", held_unique], never_says: [sold_as]}

coverage_counts_children_from_either_end:
  specs: |
    spec_version: 1
    entities:
      basket: {grain: a row, key: [id], source: baskets, fields: {id: int}}
      line: {grain: a row, key: [id], source: lines, fields: {id: int, basket: int}}
    relationships: [{name: holds, from: basket, to: line, via: {id: basket}, cardinality: one_to_many}]
    coverage:
      - {name: filled, relationship: holds, on_fail: fail}
      - {name: large, relationship: holds, min: 3, on_fail: flag}
    ---
    marts_version: 1
    marts:
      lines: {grain: line, base: line}
  builds:
    - sql: |
        create table bronze.baskets as from (values (1), (2), (3)) t(id);
        create table bronze.lines as from (values (1, 1), (2, 2), (3, 2), (4, 3), (5, 3), (6, 3)) t(id, basket)
      says: [large]
      never_says: [filled]
      rows:
        select rule, rows_failed from gold.mart_data_quality where rule in ('filled', 'large'): [[filled, 0], [large, 2]]
    - sql: delete from bronze.lines where id = 1
      blocked: [filled, id=1]
      rows:
        select count(*) from gold.mart_lines: [[6]]

a_reject_and_the_quality_mart_have_every_column:
  specs: |
    spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        unmapped: [$._load_id, $._ingested_at, $._source_row_id, $.note]
        exclude: [{from: $.note, op: eq, values: [test]}]
        dedupe: {keep: latest_by, field: _ingested_at, tie_break: [_load_id]}
        quarantine: {retention: 36h}
        fields: {id: int, n: {type: int, quality: [{rule: range, min: 0, on_fail: quarantine}, {rule: in_set, values: [1], on_fail: flag}]}}
  builds:
    - sql: |
        create table bronze.items as select *, 'unread' as other, 'L' as _load_id, timestamp '2024-05-01' as _ingested_at from (values
          (1, 1, '', 'a'), (1, 1, '', 'b'), (1, 1, '', 'c'), (2, 2, '', 'd'), (3, 2, '', 'e'), (4, -1, 'why', 'f'), (5, 1, 'test', 'g')
        ) t(id, n, note, _source_row_id)
      rows:
        select source_relation, mapping is not null, mapping_version, failed_rules, key_values->>'id' from silver.item__reject:
          [[items, true, 1, [n_in_set, n_range_min], "4"]]
        select raw->>'id', raw->>'n', raw->>'note', raw::text like '%unread%' from silver.item__reject: [["4", "-1", why, false]]
        select _load_id, _ingested_at::date, _source_row_id from silver.item__reject: [[L, 2024-05-01, f]]
        select rule, disposition, rows_failed, mapping = (select mapping from silver.item__reject) from gold.mart_data_quality where rows_failed > 0:
          [[n_in_set, flag, 3, true], [n_range_min, quarantine, 1, true]]
        select entity, rows_evaluated, rows_quarantined, rows_deduped, rows_excluded from gold.mart_data_quality where rule = '(entity)':
          [[item, 4, 1, 2, 1]]
    - sql: create table before as select reject_id from silver.item__reject
      rows:
        select first_seen::date, last_seen::date, resolved_at from silver.item__reject join before using (reject_id):
          [[2024-06-02, 2024-06-03, null]]
        select distinct run_date, run_day, run_week, run_month, run_quarter, run_year from gold.mart_data_quality:
          [[2024-06-03, 2024-06-03, 2024-06-03, 2024-06-01, 2024-04-01, 2024-01-01]]
      query:
        --metrics quality_rows_evaluated,quality_rows_failed,quality_rows_quarantined,quality_rows_deduped,quality_quarantine_rate --by run_month:
          [[2024-06-01, 4, 4, 1, 2, 0.25]]
    - sql: delete from bronze.items where id = 4
      rows:
        select last_seen::date, resolved_at::date from silver.item__reject: [[2024-06-03, 2024-06-04]]
    - rows:
        select * from silver.item__reject: []

exact_copies_are_rejects_of_their_own:
  specs: |
    spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, quarantine: {retention: 1w}, fields: {id: int, n: int}}
  builds:
    - sql: create table bronze.items as from (values (1, 'x'), (1, 'x'), (1, 'x')) t(id, n)
    - sql: create table before as select reject_id from silver.item__reject; insert into bronze.items values (0, 'y')
      rows:
        select count(distinct reject_id), count(before.reject_id), count(resolved_at) from silver.item__reject r left join before using (reject_id):
          [[4, 3, 0]]

an_entity_waits_for_the_evidence_that_it_reads:
  specs: |
    spec_version: 1
    entities:
      gap: {grain: a row, key: [id], source: silver.sells__coverage, fields: {id: int, is_covered: bool}}
      item: {grain: a row, key: [id], source: items, fields: {id: int}}
      sale: {grain: a row, key: [id], source: sales, fields: {id: int}}
    relationships: [{name: sold, from: sale, to: item, via: {id: id}, cardinality: many_to_one}]
    coverage: [{name: sells, relationship: sold, on_fail: flag}]
  builds:
    - sql: create table bronze.items as from (values (1), (2)) t(id); create table bronze.sales as select 1 as id
      rows:
        select id, is_covered from silver.gap: [[1, true], [2, false]]

no_overlap_fires_on_each_row_that_meets_another:
  specs: |
    spec_version: 1
    entities:
      lease:
        grain: a lease
        key: [id]
        source: leases
        materialization: incremental_by_key
        arrival_lag: 30m
        unmapped: ["$._ingested_at"]
        quarantine: {retention: 1d}
        quality: [{rule: no_overlap, per: flat, from: starts, until: ends, on_fail: quarantine}]
        fields: {id: int, flat: string, starts: int, ends: int}
  builds:
    - sql: |
        create table bronze.leases as select *, timestamp '2024-05-01' as _ingested_at from (values
          (1, 'touching', 1, '5'), (2, 'touching', 5, null),
          (3, 'nested', 1, '20'), (4, 'nested', 2, '3'), (5, 'nested', 10, '11'), (6, 'nested', 20, '21'),
          (7, 'open', 1, null), (8, 'open', 2, '3'), (9, 'open', 50, '60'), (10, 'open', 0, '1'),
          (11, 'empty', 1, '9'), (12, 'empty', 4, '4'), (13, 'empty', 6, '2'), (14, 'empty', null, '5'),
          (15, null, 1, '9'), (16, null, 1, '9'), (17, 'twins', 1, '2'), (18, 'twins', 1, '9'),
          (19, 'unread', 1, 'soon'), (20, 'unread', 5, '6')) t(id, flat, starts, ends)
      rows:
        select id from silver.lease: [[1], [2], [6], [10], [11], [12], [13], [14], [15], [16], [20]]
        select count(*) from silver.lease__reject where failed_rules::text like '%no_overlap%': [[8]]
    - sql: |
        insert into bronze.leases values (21, 'touching', 4, '5', '2024-05-09');
        update bronze.leases set ends = '2', _ingested_at = '2024-05-09' where id = 7
      rows:
        select id from silver.lease where flat in ('touching', 'open'): [[2], [7], [8], [9], [10]]

versions_recorded_before_a_repair_was_declared_needed_none:
  files:
    steps/cap.sql: :v - 5
    steps/cap.yaml: |
      {ref: cap, version: 1, kind: sql_macro, determinism: pure, runtime_lock: none, accepts: {v: int},
       outputs: {value: {grain: row, key: [v], produces: {v: {type: int}}}}}
  specs: |
    spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, scd: type2, fields: {id: int, n: {type: int}}}
  builds:
    - sql: create table bronze.items as from (values (1, 1), (2, 2)) t(id, n)
    - edit:
        "{type: int}": "{type: int, quality: [{rule: range, max: 10, on_fail: repair, repair: {via: cap@1, fallback: fail}}]}"
      sql: delete from bronze.items; insert into bronze.items values (2, 15)
      rows:
        select id, n, _quality_repairs from silver.item: [[1, 1, []], [2, 2, []], [2, 10, [n_range_max]]]

implicit_rules_share_a_test_which_no_written_rule_sets_off:
  specs: |
    spec_version: 1
    entities:
      implied:
        grain: one row per thing
        key: [id]
        source: things
        quarantine: {retention: 9d}
        fields: {id: int, size: int, weight: int}
      written:
        grain: one row per thing
        key: [id]
        source: things
        quarantine: {retention: 9d}
        fields:
          id: int
          size: int
          weight: {type: int, quality: [{rule: coercible, on_fail: flag}]}
  builds:
    - sql: create table bronze.things as from (values ('1', '2', 'heavy'), ('2', '2', '3')) v(id, size, weight)
      says: [implied__all_coercible, written__weight_coercible]
      never_says: [written__all_coercible]
    - sql: update bronze.things set weight = '3', id = null where id = '1'
      says: [implied__all_not_null]
      never_says: [coercible]
