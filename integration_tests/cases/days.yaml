blocked_builds_publish_nothing_and_hide_personal_data:
  specs: |
    spec_version: 1
    entities:
      member:
        grain: one row per member
        key: [email]
        source: members
        materialization: incremental_by_key
        fields:
          email: {type: string, classification: pii}
          age: {type: int, quality: [{rule: range, max: 130, on_fail: fail}]}
      visit:
        grain: one row per visit
        key: [id]
        source: visits
        fields: {id: int, email: string, minutes: int}
    relationships:
      - {name: visitor, from: visit, to: member, via: {email: email}, cardinality: many_to_one}
    ---
    marts_version: 1
    marts:
      visits: {grain: visit, base: visit, flatten: [{via: visitor, prefix: member_}]}
  builds:
    - dbt: run
      sql: |
        create table bronze.members as from (values ('ida@example.org', 40)) t(email, age);
        create table bronze.visits as from (values (1, 'ida@example.org', 5)) t(id, email, minutes)
    - dbt: run
      sql: |
        insert into bronze.members values ('odd@example.org', 400), ('new@example.org', 20);
        insert into bronze.visits values (2, 'new@example.org', 9)
      blocked: [member, age_range_max fails on 1 row]
      never_says: [odd@example.org]
      rows:
        select age from silver.member: [[40]]
        select id from gold.mart_visits: [[1]]
    - dbt: run
      sql: delete from bronze.members where age > 130
      rows:
        select id, member_age from gold.mart_visits: [[1, 40], [2, 20]]

a_failed_reconcile_holds_back_the_marts:
  specs: |
    spec_version: 1
    entities:
      invoice: {grain: one row per invoice, key: [id], source: invoices, fields: {id: int, total: int}}
      charge: {grain: one row per charge, key: [no], source: charges, fields: {no: int, id: int, amount: int}}
    relationships:
      - {name: billed_on, from: charge, to: invoice, via: {id: id}, cardinality: many_to_one}
    reconcile:
      - {name: adds_up, left: "sum(charge.amount) by id", right: invoice.total, tolerance: "0", on_fail: fail}
    coverage:
      - {name: has_charges, relationship: billed_on, min: 2, on_fail: flag}
    ---
    marts_version: 1
    marts:
      invoices: {grain: invoice, base: invoice}
  builds:
    - sql: |
        create table bronze.invoices as from (values (1, 30), (2, 5)) t(id, total);
        create table bronze.charges as from (values (1, 1, 10), (2, 1, 20), (3, 2, 5)) t(no, id, amount)
      rows:
        select rule, rows_failed from gold.mart_data_quality where rule in ('adds_up', 'has_charges'):
          [[adds_up, 0], [has_charges, 1]]
    - sql: update bronze.invoices set total = 31 where id = 1
      blocked: [adds_up (charge against invoice), id=1]
      rows:
        select sum(total) from gold.mart_invoices: [[35]]

stored_rows_outlive_spec_edits:
  specs: |
    spec_version: 1
    entities:
      plan:
        grain: one row per plan
        key: [id]
        source: plans
        scd: type2
        fields: {id: int, tier: {type: string, from: "$.tier"}}
      reading:
        grain: one row per reading
        key: [id]
        source: readings
        materialization: incremental_by_key
        ingestion: {ingested_at: "$.at"}
        fields: {id: int, watts: {type: int, from: "$.watts"}}
  builds:
    - sql: |
        create table bronze.plans as from (values (1, null), (2, 'gold')) t(id, tier);
        create table bronze.readings as from (values (1, 7, 'hall', timestamp '2024-01-01')) t(id, watts, room, "at")
    - sql: |
        update bronze.plans set tier = 'silver' where id = 1;
        delete from bronze.readings;
        insert into bronze.readings values (2, 8, 'attic', '2024-02-01')
    - edit:
        "tier: {": "level: {renamed_from: tier, "
        "watts: {": "room: string, power: {renamed_from: watts, "
      says: [reading]
      rows: &kept
        select id, level, valid_to is null from silver.plan: [[1, null, false], [1, silver, true], [2, gold, true]]
        select id, power, room from silver.reading: [[1, 7, null], [2, 8, attic]]
    - edit: {"renamed_from: tier, ": "", "renamed_from: watts, ": ""}
      rows: *kept

a_blocked_build_names_keys_that_look_like_markup:
  specs: |
    spec_version: 1
    entities:
      page: {grain: one row per page, key: [path], source: pages, fields: {path: string, hits: int}}
  builds:
    - sql: create table bronze.pages as from (values ('[/home]', 'x'), ('[bold]', 'y')) t(path, hits)
      blocked: [hits_coercible fails on 2 row(s), "[/home]", "[bold]"]
      never_says: [MarkupError, '\[/home]']

messages_keep_their_square_brackets:
  specs: |
    spec_version: 1
    entities:
      page:
        grain: one row per page
        key: [id]
        source: pages
        fields:
          id: int
          ctid: {type: string, from: "$.id", transform: [trim]}  # [/old]
  files:
    steps/stamps.py: |
      from typing import Annotated

      import pyarrow as pa

      import bloomery


      class Stamp(bloomery.TableSchema):
          id: bloomery.Int64


      @bloomery.model()
      def stamp(
          pages: Annotated[pa.Table, bloomery.Model("page")],
      ) -> Annotated[pa.Table, Stamp]:
          return pa.table({"id": pa.array([1], pa.timestamp("ns"))})
  builds:
    - sql: create table bronze.pages as select 1 as id
      blocked: ["[trim]}  # [/old]", "timestamp[ns]"]
      never_says: [MarkupError]

rows_of_one_id_differ_in_text_that_does_not_convert:
  specs: |
    spec_version: 1
    entities:
      whole:
        grain: one row per payment
        key: [id]
        source: payments
        quarantine: {retention: 90d}
        ingestion: {load_id: "$.batch", ingested_at: "$.landed", row_id: "$.rid"}
        fields: {id: int, amount: int, pin: {type: int, classification: secret}}
      stepwise:
        grain: one row per payment
        key: [id]
        source: transfers
        materialization: incremental_by_key
        arrival_lag: 1h
        quarantine: {retention: 90d}
        ingestion: {load_id: "$.batch", ingested_at: "$.landed", row_id: "$.rid"}
        fields: {id: int, amount: int, pin: {type: int, classification: secret}}
  builds:
    - sql: |
        create table bronze.payments as from (values
          ('1', 'abc', '7', 'a', '1', timestamp '2023-11-01'),
          ('1', 'abc', '7', 'a', '2', timestamp '2023-11-02'),
          ('2', '5', 'hush', 'b', '1', timestamp '2023-11-01'),
          ('3', '5', '7', 'c', '3', timestamp '2023-11-20')
        ) t(id, amount, pin, rid, batch, landed);
        create table bronze.transfers as from bronze.payments
      rows:
        select _source_row_id, _load_id from silver.whole__reject: [[a, "1"], [b, "1"]]
        select _source_row_id, _load_id from silver.stepwise__reject: [[a, "1"], [b, "1"]]
    - sql: |
        insert into bronze.payments values
          ('1', 'xyz', '7', 'a', '4', '2023-11-21'), ('2', '5', 'hush2', 'b', '4', '2023-11-21')
      blocked: [whole, row_id_unique fails on 5 row]
      never_says: [hush]
    - sql: |
        insert into bronze.transfers from bronze.payments where batch = '4';
        delete from bronze.payments where batch = '4'
      blocked: [stepwise, row_id_unique fails on 5 row]
      never_says: [hush]
    - sql: update bronze.transfers set amount = replace(amount, 'xyz', 'abc'), pin = rtrim(pin, '2')
      rows:
        select entity, rows_quarantined, rows_deduped from gold.mart_data_quality where rule = '(entity)':
          [[whole, 2, 1], [stepwise, 2, 3]]
