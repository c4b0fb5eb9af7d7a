the_newest_row_of_a_key_decides:
  specs: |
    spec_version: 1
    entities:
      live: &feed
        grain: one row per contract
        key: [id]
        source: changes
        exclude:
          - {from: $.op, op: eq, values: [d]}
          - {from: $.op, op: eq, values: [heartbeat], before_dedupe: true}
        dedupe: {keep: latest_by, field: day, tie_break: [lsn]}
        fields: {id: {type: int, from: [$.after_id, $.before_id]}, lsn: int, day: date, fee: int}
      stored: {<<: *feed, materialization: incremental_by_key}
      watched: {<<: *feed, scd: type2}
      dated: {<<: *feed, scd: type2, history: {changed_at: day}}
  builds:
    - sql: |
        create table bronze.changes as from (values ('c', 1, null::int, 1, date '2024-01-01', '10'),
          ('c', 2, null, 2, '2024-01-01', '20'), ('c', 3, null, 3, '2024-01-01', '30')) t(op, after_id, before_id, lsn, day, fee)
    - sql: |
        insert into bronze.changes values ('d', null, 1, 4, '2024-01-02', 'n/a'), ('heartbeat', 2, null, 5, '2024-01-02', null),
          ('d', null, 3, 6, '2024-01-02', null), ('c', 3, null, 7, '2024-01-03', '33')
      rows:
        select id, fee from silver.live: [[2, 20], [3, 33]]
        select id, fee from silver.stored: [[2, 20], [3, 33]]
        select id, fee from silver.watched where valid_to is null: [[2, 20], [3, 33]]
        select id, fee, day(valid_from), day(valid_to) from silver.dated:
          [[1, 10, 1, 2], [2, 20, 1, null], [3, 30, 1, 2], [3, 33, 3, null]]
    - sql: insert into bronze.changes values ('d', null, 2, 8, null, null); alter table bronze.changes alter day type text; update bronze.changes set day = 'soon' where lsn = 8
      blocked: [day_coercible]

a_later_delivery_replaces_all_of_a_rows_elements:
  specs: |
    spec_version: 1
    entities:
      by_place: &lines
        grain: one row per line
        key: [order_id, place]
        source: orders
        each: $.lines
        unmapped: [$._ingested_at]
        materialization: incremental_by_key
        fields:
          order_id: int
          day: date
          place: {type: int, from: "@index"}
          sku: {type: string, from: "@"}
      by_sku: {<<: *lines, key: [order_id, sku]}
      untimed: {<<: *lines, unmapped: []}
      whole: &whole
        <<: *lines
        materialization: full
        dedupe: {keep: latest_by, field: day, tie_break: [_ingested_at]}
      watched: {<<: *whole, scd: type2}
      dated: {<<: *lines, scd: type2, history: {changed_at: day}}
  builds:
    - sql: |
        create table bronze.orders as select *, day::timestamp as _ingested_at from (values
          (1, date '2024-01-01', '["a", "b", "c"]'), (2, '2024-01-01', '["a", "b"]'), (3, '2024-01-01', '["a"]')) t(order_id, day, lines)
    - sql: |
        insert into bronze.orders values (1, '2024-02-01', '["a", "c"]', '2024-02-01'), (3, '2024-02-01', '[]', '2024-02-01');
        update bronze.orders set lines = '["a"]', day = '2024-02-01', _ingested_at = '2024-02-01' where order_id = 2
      rows:
        select order_id, sku from silver.by_place: &current [[1, a], [1, c], [2, a]]
        select order_id, sku from silver.untimed: *current
        select order_id, sku from silver.whole: *current
        select order_id, sku from silver.dated where valid_to is null: *current
        select order_id, sku from silver.watched where valid_to is null and order_id <> 2: [[1, a], [1, c]]
        select order_id, sku from silver.by_sku: [[1, a], [1, b], [1, c], [2, a], [3, a]]
    - sql: delete from bronze.orders where day = '2024-01-01'
      rows:
        select order_id, sku from silver.by_sku: *current

an_edit_reaches_an_incremental_entity_that_reads_the_edited_one:
  specs: |
    spec_version: 1
    entities:
      raw: {grain: a row, key: [id], source: words, unmapped: [$._ingested_at], fields: {id: int, word: {type: string, transform: [lower]}}}
      copy: {grain: a row, key: [id], source: silver.raw, unmapped: [$._ingested_at], materialization: incremental_by_key, fields: {id: int, word: string}}
  builds:
    - sql: create table bronze.words as from (values (1, 'Old', timestamp '2020-01-01'), (2, 'New', '2024-01-01')) t(id, word, _ingested_at)
    - edit: {lower: upper}
      rows: {select word from silver.copy: [[OLD], [NEW]]}

a_large_loss_blocks_until_it_is_allowed:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: items, fields: {id: int}}
  builds:
    - sql: create table bronze.items as from range(400) t(id)
    - sql: delete from bronze.items where id >= 199
      blocked: [max_loss fails on 201 row(s), it has 400 and would have 199, BLOOMERY_ALLOW_LOSS=item]
      rows: {select count(*) from silver.item: [[400]]}
    - sql: insert into bronze.items values (199)
      rows: {select count(*) from silver.item: [[200]]}
    - edit: {"source: items,": "source: items, volume: {max_loss: 2.5%},"}
      sql: delete from bronze.items where id >= 194
      blocked: [max_loss]
    - env: {BLOOMERY_ALLOW_LOSS: "other,item"}
      rows: {select count(*) from silver.item: [[194]]}
    - edit: {"source: items,": "source: items, exclude: [{from: $.id, op: gte, values: [0]}],"}
      blocked: [it has 194 and would have 0]
    - edit: {"[0]": "[5]"}
      rows: {select count(*) from silver.item: [[5]]}
    - edit: {2.5%: 100%}
      sql: delete from bronze.items
      rows: {select count(*) from silver.item: [[0]]}

an_edit_does_not_lift_the_share_of_a_history:
  specs: |
    spec_version: 1
    entities:
      item: {grain: an item, key: [id], source: items, scd: type2, fields: {id: int}}
  builds:
    - sql: create table bronze.items as from range(100) t(id)
    - sql: delete from bronze.items where id >= 10
      rows: {select count(*) from silver.item where valid_to is null: [[100]]}
    - edit: {"scd: type2,": "scd: type2, deletes: remove,"}
      blocked: [it has 100 and would have 10]
      rows: {select count(*) from silver.item__history where valid_to is null: [[100]]}

a_bad_batch_is_never_stored:
  specs: |
    spec_version: 1
    entities:
      sale:
        grain: a sale
        key: [id]
        source: sales
        materialization: incremental_by_key
        unmapped: [$._ingested_at]
        quarantine: {retention: 90d, fail_above: 25%}
        fields: {id: int, day: date}
  builds:
    - sql: |
        create table bronze.sales as
        select id, if(id = 0, 'never', '2024-01-01') as day, timestamp '2024-01-01' as _ingested_at from range(20) t(id)
    - sql: insert into bronze.sales values (20, '1 Jan', '2024-01-02'), (21, '2024-01-02', '2024-01-02')
      blocked: [fail_above fails on 1 row(s), over 25% of this build's 2]
    - sql: delete from bronze.sales where id = 20
      rows: {select count(*) from silver.sale: [[20]], select count(*) from silver.sale__reject: [[1]]}

a_change_of_history_blocks_where_only_the_warehouse_has_the_versions:
  specs: |
    spec_version: 1
    entities:
      plan: {grain: a plan, key: [id], source: plans, scd: type2, fields: {id: int, fee: int, since: date}}
  builds:
    - sql: create table bronze.plans as select 1 as id, 10 as fee, date '2024-01-01' as since
    - sql: update bronze.plans set fee = 11, since = '2024-02-01'
    - edit: {"scd: type2": "scd: type1"}
      blocked: [stored_rows fails on 1 row(s)]
      rows: {select fee from silver.plan: [[10], [11]]}
    - edit: {"scd: type1": "scd: type2, history: {changed_at: since}"}
      blocked: [stored_rows]
    - env: {BLOOMERY_ALLOW_LOSS: plan}
      rows: {select fee from silver.plan: [[11]]}
    - sql: update bronze.plans set fee = 12, since = '2024-03-01'
    - edit: {"scd: type2, history: {changed_at: since}": "materialization: incremental_by_key, deletes: remove"}
      blocked: [stored_rows]
      rows: {select fee from silver.plan: [[11], [12]]}

a_closed_version_never_changes:
  specs: |
    spec_version: 1
    entities:
      plan: &plan
        grain: a plan
        key: [id]
        source: plans
        scd: type2
        history: {changed_at: since}
        fields: {id: int, name: {type: string, transform: [lower]}, since: date}
      numbered: {<<: *plan, ingestion: {row_id: $.event}}
  builds:
    - sql: create table bronze.plans as from (values (1, 'Old', date '2024-01-01', 'a'), (1, 'New', '2024-02-01', 'b')) t(id, name, since, event)
    - sql: update bronze.plans set name = 'Forged' where event = 'a'
      says: [plan__closed_version, numbered__closed_version]
      rows: {select name from silver.plan: &first [[old], [new]], select name from silver.numbered: *first}
    - sql: update bronze.plans set name = if(event = 'a', 'Old', 'Newer')
      edit: {"[lower]": "[upper]"}
      rows: {select name from silver.plan: &names [[old], [NEWER]], select name from silver.numbered: *names}
    - sql: update bronze.plans set name = 'Newest', since = '2024-03-01' where event = 'b'
      rows: {select name from silver.plan: &more [[old], [NEWER], [NEWEST]], select name from silver.numbered: *more}

a_rate_reaches_rows_that_have_left_the_source:
  specs: |
    catalog_version: 1
    vertical: retail
    fx_rates: {relation: rate, from: base, to: quote, rate: rate, valid_from: starts, valid_to: ends}
    ---
    spec_version: 1
    entities:
      rate: {grain: a rate, key: [base], source: rates, fields: {base: string, quote: string, rate: int, starts: date, ends: date}}
      sale:
        grain: a sale
        key: [id]
        source: sales
        materialization: incremental_by_key
        quarantine: {retention: 90d}
        fields:
          id: int
          day: date
          cur: string
          usd: {type: "decimal(9,2)", from: $.amount, currency_in: {column: cur}, transform: [{to_decimal: [9, 2]}, {convert: [cur, USD, day]}]}
          is_large: {type: bool, expr: usd > 25}
  builds:
    - sql: |
        create table bronze.rates as select 'EUR' as base, 'USD' as quote, 2 as rate, date '2024-01-01' as starts, null::date as ends;
        create table bronze.sales as select *, date '2024-02-01' as day from (values (1, 'EUR', '10'), (2, 'GBP', '10'), (3, 'EUR', 'ten'), (4, 'EUR', null)) t(id, cur, amount)
    - sql: |
        delete from bronze.sales; update bronze.rates set rate = 3;
        insert into bronze.rates values ('GBP', 'USD', 1, '2024-01-01', null)
      rows:
        select id, usd, is_large from silver.sale: [[1, 30, true], [2, 10, false], [4, null, null]]
        select failed_rules from silver.sale__reject where resolved_at is null: [[[usd_coercible]]]
