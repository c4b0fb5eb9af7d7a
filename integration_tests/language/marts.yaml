marts_read_history_in_a_zone:
  specs: |
    spec_version: 1
    entities:
      user:
        grain: a row
        key: [id]
        source: users
        scd: type2
        history: {changed_at: since}
        fields: {id: int, group: string, since: timestamp}
      order: {grain: a row, key: [id], source: orders, fields: {id: int, user: int, at: timestamp}}
      child:
        grain: a row
        key: [id]
        source: lines
        scd: type2
        history: {deletes: close}
        fields: {id: int, order: int, child: int, select: string}
    relationships:
      - {name: by, from: order, to: user, via: {user: id}, cardinality: many_to_one}
      - {name: of, from: child, to: order, via: {order: id}, cardinality: many_to_one}
    ---
    marts_version: 1
    marts:
      lines:
        grain: child
        base: child
        reading: current
        flatten:
          - {via: of, prefix: order_}
          - {via: by, prefix: then_, as_of: order_at}
          - {via: by, prefix: now_, reading: current}
          - {date: order_at, role: local, zone: America/New_York}
      users:
        grain: user
        base: user
        reading: current
        flatten:
          - summarize: [of, by]
            columns:
              total: {agg: sum, expr: child}
              mean: {agg: avg, expr: child}
              middle: {agg: median, expr: child}
              kinds: {agg: count_distinct, expr: '"select"', where: child > 1}
              all: {agg: count, expr: "1"}
          - {summarize: by, columns: {last: {agg: max, expr: at}}}
          - {date: last, role: seen, zone: Asia/Tokyo}
  builds:
    - sql: |
        create table bronze.users as from (values (1, 'a', '2024-01-01'), (1, 'b', '2024-04-01T02:00:00Z'), (2, 'c', '2024-01-01')) t(id, "group", since);
        create table bronze.orders as from (values (1, 1, '2024-04-01T02:00:00Z'), (2, 1, '2023-12-31T20:00:00Z')) t(id, "user", "at");
        create table bronze.lines as from (values (1, 1, 1, 'x'), (2, 2, 2, 'x'), (3, 2, 9, 'y'), (4, 7, 5, 'z')) t(id, "order", child, "select")
    - sql: delete from bronze.lines where id = 3; update bronze.lines set child = 4 where id = 2
      rows:
        select id, then_group, now_group, local_day, local_week, local_quarter from gold.mart_lines:
          - [1, b, b, 2024-03-31, 2024-03-25, 2024-01-01]
          - [2, null, b, 2023-12-31, 2023-12-25, 2023-10-01]
          - [4, null, null, null, null, null]
        select id, total, mean, middle, kinds, "all", seen_day from gold.mart_users:
          [[1, 5, 2.5, 2.5, 1, 2, 2024-04-01], [2, null, null, null, 0, 0, null]]

joins_keep_one_row_per_base_row:
  specs: |
    spec_version: 1
    entities:
      person: {grain: a row, key: [id], source: people, fields: {id: int, boss: int, code: string, org: int, pay: "decimal(38,2)", f: float}}
      badge: {grain: a row, key: [id], source: badges, fields: {id: int, code: string, org: int}}
    relationships:
      - {name: boss, from: person, to: person, via: {boss: id}, cardinality: many_to_one}
      - {name: worn, from: badge, to: person, via: {code: code, org: org}, cardinality: one_to_one}
    coverage: [{name: has_badge, relationship: worn, on_fail: flag}]
    ---
    marts_version: 1
    marts:
      people:
        grain: person
        base: person
        flatten:
          - {via: boss, prefix: boss_}
          - {via: boss, prefix: top_}
          - {via: worn, prefix: badge_}
          - summarize: boss
            columns:
              staff: {agg: count, expr: "*"}
              cost: {agg: sum, expr: pay * 2}
              mean: {agg: avg, expr: pay}
              last: {agg: max, expr: code}
              any: {agg: max, expr: id > 2}
              share: {agg: sum, expr: id / 3}
          - {summarize: [boss, boss], columns: {below: {agg: count, expr: id}}}
  builds:
    - sql: |
        create table bronze.people as from (values (1, null, 'a', 1, '0', 1), (2, 1, 'B', 1, '100000000000000000000.01', 1), (3, 1, 'a', 2, '0.02', 1), (4, 2, null, 1, null, 1), (5, 2, null, 1, null, 1)) t(id, boss, code, org, pay, f);
        create table bronze.badges as from (values (7, 'a', 1), (8, null, 1), (9, null, 1)) t(id, code, org)
      rows:
        select id, boss_id, top_id, badge_id, staff, below from gold.mart_people:
          [[1, null, null, 7, 2, 2], [2, 1, null, null, 2, 0], [3, 1, null, null, 0, 0], [4, 2, 1, null, 0, 0], [5, 2, 1, null, 0, 0]]
        select cost::text, mean::text, "last", "any", share from gold.mart_people where id = 1:
          [["200000000000000000000.06", "50000000000000000000.015000000", a, true, 1.666666667]]
        select rows_failed from gold.mart_data_quality where rule = 'has_badge': [[4]]
    - {sql: "insert into bronze.badges values (10, 'a', 1)", blocked: [worn_unique]}

names_like_our_own:
  specs: |
    spec_version: 1
    entities:
      judged:
        grain: a row
        key: [difference, place]
        source: judged
        materialization: incremental_by_key
        quarantine: {retention: 9d}
        quality: [{rule: referential, via: parent, on_missing: quarantine}]
        fields: &fields
          difference: int
          place: int
          offender: {type: int, quality: [{rule: unique, on_fail: flag}, {rule: range, max: 5, on_fail: fail}]}
          row_count: {type: int, determines: [entity]}
          entity: {type: int, from: $.place}
          mapping: {type: int, from: $.place}
          raw: {type: int, from: $.place}
          judged: {type: int, from: $.place}
          broken: {type: int, from: $.place}
          read_by: {type: int, from: $.place}
          since: {type: int, from: $.place}
          stored: {type: int, from: $.place}
          judged_row: {type: int, from: $.place}
          source_relation: {type: int, from: $.place}
          last_seen: {type: int, from: $.place}
          row_identity: {type: int, from: $.place}
          child_rows: {type: int, from: $.place}
          left_value: {type: int, from: $.place}
          _raw: {type: int, from: $.place}
          Upper: {type: int, from: $.PLACE}
          rowid: {type: int, from: $.place}
      sides: {grain: a row, key: [stored], source: judged, scd: type2, quarantine: {retention: 9d}, fields: *fields}
    relationships: [{name: parent, from: judged, to: sides, via: {place: stored}, cardinality: many_to_one}]
    reconcile:
      - {name: same, left: "sum(judged.raw) by place", right: "sum(sides.raw) by place", tolerance: 0, on_fail: fail}
    coverage: [{name: covered, relationship: parent, on_fail: fail}]
    ---
    marts_version: 1
    marts:
      judged:
        grain: judged
        base: judged
        flatten: [{via: parent, prefix: judged, reading: current}]
        assert: [{name: few, measure: offender, agg: sum, by: [place, offender], max: 5, on_fail: fail}]
  builds:
    - sql: create table bronze.judged as from (values (1, 1, '1', 1), (2, 2, '1', 2), (3, 3, 'x', 3)) t(difference, place, offender, row_count)
      then: replay
      rows:
        select difference, upper, judgedraw, has_quality_flags from gold.mart_judged: [[1, 1, 1, true], [2, 2, 2, true]]

empty_sources_build:
  specs: |
    spec_version: 1
    entities:
      a: {grain: a row, key: [id], source: t, each: $.xs, scd: type2, quarantine: {retention: 1d}, fields: {id: {type: int, from: "@"}}}
      b:
        grain: a row
        key: [id]
        source: t
        partition_by: [months(day)]
        deletes: ignore
        unmapped: [$._ingested_at]
        fields: {id: int, day: date}
    ---
    marts_version: 1
    marts:
      b: {grain: b, base: b, assert: [{name: some, measure: id, agg: count, min: 1, on_fail: fail}]}
  builds:
    - sql: create table bronze.t (id int, xs int[], day date, _ingested_at timestamp)
      blocked: [some]
    - sql: insert into bronze.t values (1, [5, null, 6], null, '2001-01-01')
      rows:
        select id from silver.a: [[5], [6]]
        select failed_rules from silver.a__reject: [[[id_not_null]]]
        select id from gold.mart_b: [[1]]
    - sql: delete from bronze.t
      rows:
        select id, valid_to from silver.a: [[5, null], [6, null]]
        select id from gold.mart_b: [[1]]

a_marts_asserts_warn_with_each_aggregate:
  specs: |
    spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, fields: {id: int, shop: string, n: int, day: date}}
    ---
    marts_version: 1
    marts:
      items:
        grain: item
        base: item
        flatten: [{date: day, role: sold}]
        assert:
          - {name: by_min, measure: n, agg: min, min: 1, on_fail: flag}
          - {name: by_max, measure: n, agg: max, max: 6, on_fail: flag}
          - {name: by_avg, measure: n, agg: avg, min: 3, max: 3, on_fail: flag}
          - {name: by_sum, measure: n, agg: sum, by: [shop, sold_month], max: 6, on_fail: flag}
          - {name: by_count, measure: n, agg: count, max: 3, on_fail: flag}
          - {name: by_date, measure: day, agg: max, max: 2024-01-31, on_fail: flag}
  builds:
    - sql: |
        create table bronze.items as from (values (1, 'a', 1, '2024-01-01'), (2, 'a', 2, '2024-01-31'), (3, null, 6, null), (4, null, null, null)) t(id, shop, n, day)
      never_says: [by_]
    - sql: update bronze.items set n = 0 where id = 1; update bronze.items set n = 3 where id = 2
      says: [by_min]
      never_says: [by_max, by_avg, by_sum, by_count, by_date]
    - sql: update bronze.items set n = 1 where id in (1, 4); update bronze.items set day = '2024-02-01' where id = 2
      says: [by_avg, by_sum, by_count, by_date]
      never_says: [by_min, by_max]
    - sql: update bronze.items set n = 7 where id = 1
      says: [by_max]
      rows:
        select sum(n) from gold.mart_items: [[17]]

every_materialization_of_a_mart_equals_its_rebuild:
  specs: |
    spec_version: 1
    entities:
      shop: {grain: a row, key: [id], source: shops, fields: {id: int, name: string}}
      sale: {grain: a row, key: [id], source: sales, fields: {id: int, shop: int, day: date, n: int}}
    relationships: [{name: in, from: sale, to: shop, via: {shop: id}, cardinality: many_to_one}]
    ---
    metrics_version: 1
    metrics:
      total: {grain: sale, additivity: additive, agg: sum, expr: n}
    ---
    marts_version: 1
    marts:
      keyed: &sales
        grain: sale
        base: sale
        flatten: [{via: in, prefix: shop_}, {date: day, role: sold}]
        measures: [total]
        materialization: incremental_by_key
      parted: {<<: *sales, materialization: incremental_by_partition, partition_by: [months(sold_day)]}
      shops:
        grain: shop
        base: shop
        flatten: [{summarize: in, columns: {first: {agg: min, expr: day}, none: {agg: min, expr: n, where: n > 99}}}]
    rollups:
      keyed_months: {of: keyed, keep: [sold_month], measures: [total], materialization: incremental_by_key}
      parted_months: {of: parted, keep: [sold_month], measures: [total], partition_by: [years(sold_month)]}
  builds:
    - sql: |
        create table bronze.shops as select 1 as id, 'old' as name;
        create table bronze.sales as from (values (1, 1, '2020-01-05', 1), (2, 1, '2024-05-05', 2), (3, 1, '2024-04-05', 4)) t(id, shop, day, n)
    - sql: |
        update bronze.shops set name = 'new'; delete from bronze.sales where id = 3; update bronze.sales set day = null where id = 2
      rows:
        select id, shop_name, sold_month from gold.mart_keyed: &sales [[1, new, 2020-01-01], [2, new, null]]
        select id, shop_name, sold_month from gold.mart_parted: *sales
        select * from gold.mart_keyed_months: &months [[2020-01-01, 1], [null, 2]]
        select * from gold.mart_parted_months: *months
        select "first", "none" from gold.mart_shops: [[2020-01-05, null]]

an_earlier_fact_finds_the_first_observed_version:
  specs: |
    spec_version: 1
    entities:
      shop: {grain: a row, key: [id], source: shops, scd: type2, fields: {id: int, name: string}}
      sale: {grain: a row, key: [id], source: sales, fields: {id: int, shop: int, day: date}}
    relationships: [{name: in, from: sale, to: shop, via: {shop: id}, cardinality: many_to_one}]
    ---
    marts_version: 1
    marts:
      sales: {grain: sale, base: sale, flatten: [{via: in, prefix: shop_, as_of: day}]}
  builds:
    - sql: |
        create table bronze.shops as select 1 as id, 'old' as name;
        create table bronze.sales as from (values (1, 1, '1970-01-01'), (2, 1, '2024-06-02'), (3, 1, '2024-06-03'), (4, 1, null), (5, 2, '1999-01-01')) t(id, shop, day)
    - sql: update bronze.shops set name = 'new'; insert into bronze.shops values (2, 'late')
      rows:
        select id, shop_name from gold.mart_sales: [[1, old], [2, old], [3, new], [4, null], [5, late]]

computed_columns_have_their_declared_types:
  specs: |
    spec_version: 1
    entities:
      e: {grain: a row, key: [id], source: s, fields: {id: int, x: "decimal(30,9)"}}
    relationships: [{name: r, from: e, to: e, via: {id: id}, cardinality: many_to_one}]
    reconcile: [{name: c, left: e.id, right: e.x, tolerance: 0, on_fail: flag}]
    ---
    marts_version: 1
    marts:
      m: {grain: e, base: e, flatten: [{summarize: r, columns: {big: {agg: max, expr: case when id > 1 then 1 else 0 end}}}]}
  builds:
    - sql: create table bronze.s as select 1 as id, 3 as x
      rows:
        select big, typeof(big) from gold.mart_m: [[0, BIGINT]]
        select difference from silver.c__reconcile: [[2]]

unknown_members_break_no_claim_and_multiply_no_row:
  specs: |
    spec_version: 1
    entities:
      user: {grain: a row, key: [id], source: users, fields: {id: string}}
      card:
        grain: a row
        key: [id]
        source: cards
        quality: [{rule: referential, via: holder, on_missing: unknown_member}]
        fields: {id: int, user: {type: string, determines: [n]}, n: int}
      visit: {grain: a row, key: [id], source: visits, fields: {id: int, user: string}}
    relationships:
      - {name: holder, from: card, to: user, via: {user: id}, cardinality: one_to_one}
      - {name: shown, from: visit, to: card, via: {user: user}, cardinality: many_to_one}
    ---
    marts_version: 1
    marts:
      cards:
        grain: card
        base: card
        flatten: [{summarize: shown, columns: {visits: {agg: count, expr: id}}}]
      users:
        grain: user
        base: user
        flatten:
          - {via: holder, prefix: card_}
          - {summarize: [shown, holder], columns: {visits: {agg: count, expr: id}}}
  builds:
    - sql: |
        create table bronze.users as from (values ('a'), ('__unknown__')) t(id);
        create table bronze.cards as from (values (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)) t(id, "user", n);
        create table bronze.visits as from (values (1, 'a'), (2, '__unknown__')) t(id, "user")
      rows:
        select id, "user", visits from gold.mart_cards: [[1, a, 1], [2, __unknown__, 0], [3, __unknown__, 0]]
        select id, card_id, visits from gold.mart_users: [[a, 1, 1], [__unknown__, null, 0]]
