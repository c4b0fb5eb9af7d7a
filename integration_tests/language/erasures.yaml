an_erased_person_leaves_every_kind_of_table:
  specs: |
    spec_version: 1
    entities:
      person: &person
        grain: one row per person
        key: [id]
        source: people
        quarantine: {retention: 90d}
        erasures: {source: requests, key: {id: $.person}}
        fields:
          id: int
          age: int
          email:
            type: string
            classification: pii
            required: true
            quality: [{rule: pattern, regex: ".+@.+", on_fail: quarantine}]
      kept: {<<: *person, materialization: incremental_by_key, unmapped: [$._ingested_at]}
      watched: {<<: *person, scd: type2}
      by_address:
        <<: *person
        materialization: incremental_by_key
        erasures: {source: requests, key: {email: $.address}}
        fields: {id: int, age: int, email: {type: string, transform: [trim, lower], classification: pii}}
      follower:
        grain: one row per person
        key: [who]
        source: silver.person
        scd: type2
        fields: {who: {type: int, from: $.id}, contact: {type: string, from: $.email, required: true}}
  builds:
    - sql: |
        create table bronze.people as select *, timestamp '2024-01-01' as _ingested_at from (values
          (1, '30', 'one@x'), (2, '40', 'two@x'), (3, 'old', 'three@x'), (4, '50', 'four'), (5, '60', 'five@x')) t(id, age, email);
        create table bronze.requests (person text, address text)
    - sql: |
        update bronze.people set age = '31', _ingested_at = '2024-03-01' where id = 1;
        delete from bronze.people where id = 5
    - sql: "insert into bronze.requests values (1, ' ONE@x'), (3, 'three@x'), (4, 'four'), (5, 'five@x')"
      rows: &erased
        select id, age, email from silver.person: [[1, 31, null], [2, 40, two@x], [4, 50, null]]
        select id, age, email from silver.kept: &kept [[1, 31, null], [2, 40, two@x], [4, 50, null], [5, 60, null]]
        select id, age, email from silver.by_address: *kept
        select id, age, email, valid_to is null from silver.watched:
          [[1, 30, null, false], [1, 31, null, true], [2, 40, two@x, true], [4, 50, null, true], [5, 60, null, true]]
        select who, contact from silver.follower: [[1, null], [2, two@x], [4, null], [5, null]]
        select raw ->> 'age' from silver.kept__reject where resolved_at is null: [[old]]
        ? |
          select distinct regexp_extract(t, 'one@|two@|three@|four|five@') from (
            select t::text t from silver.person__staged t union all select t::text from silver.person__reject t
            union all select t::text from silver.kept__ledger t union all select t::text from silver.kept__reject t
            union all select t::text from silver.by_address__ledger t union all select t::text from silver.by_address__reject t
            union all select t::text from silver.by_address__erased t union all select t::text from silver.watched__history t
            union all select t::text from silver.watched__reject t union all select t::text from silver.follower__history t)
        : [[""], [two@]]
    - sql: delete from bronze.requests
      rows: *erased
    - sql: insert into bronze.requests values ('someone', null)
      blocked: [erasure_coercible]
      never_says: [someone]

a_personal_key_takes_its_rows_with_it:
  specs: |
    spec_version: 1
    entities:
      member: &member
        grain: one row per address
        key: [email]
        source: members
        quarantine: {retention: 90d}
        erasures: {source: requests, key: {email: $.address}}
        fields: {email: {type: string, classification: pii}, age: int, since: date}
      kept: {<<: *member, materialization: incremental_by_key}
      watched: {<<: *member, scd: type2}
      dated: {<<: *member, scd: type2, history: {changed_at: since}}
  builds:
    - sql: |
        create table bronze.members as select *, date '2024-01-01' as since from (values ('one@x', '30'), ('two@x', 'old')) t(email, age);
        create table bronze.requests (address text)
    - sql: insert into bronze.requests values ('one@x'), ('two@x')
      rows:
        ? select entity, rows_excluded, rows_evaluated from gold.mart_data_quality where rule = '(entity)'
        : [[member, 2, 0], [kept, 2, 0], [watched, 2, 0], [dated, 2, 0]]
        ? |
          select t from (
            select t::text t from silver.member t union all select t::text from silver.member__staged t
            union all select t::text from silver.member__reject t union all select t::text from silver.kept t
            union all select t::text from silver.kept__ledger t union all select t::text from silver.kept__reject t
            union all select t::text from silver.watched t union all select t::text from silver.watched__history t
            union all select t::text from silver.dated t union all select t::text from silver.dated__ledger t)
          where t like '%@x%'
        : []

a_request_finds_what_its_person_was_and_is:
  specs: |
    spec_version: 1
    entities:
      account:
        grain: one row per account
        key: [id]
        scd: type2
        quarantine: {retention: 90d}
        erasures: {source: requests, key: {email: $.address}}
        fields: {id: {type: int}, age: {type: int}, email: {type: string, classification: pii}, phone: {type: string, classification: pii}}
    ---
    mapping_version: 1
    source: shop
    target: account
    key: {id: {from: $.id}}
    fields: {age: {from: $.age}, email: {from: $.email}, phone: {from: $.phone}}
    unmapped: [$.note]
    ---
    mapping_version: 1
    source: club
    target: account
    key: {id: {from: $.id}}
    fields: {age: {from: $.age}, email: {from: $.email, transform: [trim, upper, {nullif: ""}]}}
  builds:
    - sql: |
        create table bronze.shop as select * from (values
          (1, '1', 'gone-old', null, 'gone'), (2, 'x', 'gone-2', 'gone', 'gone'), (3, '3', 'stays', 'stays', 'stays')) t(id, age, email, phone, note);
        create table bronze.club as select 4 as id, '4' as age, ' gone-4' as email;
        create table bronze.requests (address varchar)
    - sql: |
        update bronze.shop set email = 'gone-new' where id = 1;
        delete from bronze.shop where id = 2
    - sql: insert into bronze.requests values ('gone-new'), ('gone-2'), ('gone-4')
      edit: {", phone: {type: string, classification: pii}": "", ", phone: {from: $.phone}": ""}
      rows: &found
        select id, email, valid_to is null from silver.account: [[1, null, false], [1, null, true], [3, stays, true], [4, null, true]]
        select count(*), count(*) filter (raw::text like '%gone%'), max(raw ->> 'age') from silver.account__reject: [[1, 0, x]]
        select count(*) from silver.account__history h where lower(h::text) like '%gone%': [[0]]
    - sql: |
        delete from bronze.requests;
        update bronze.shop set email = 'gone-newer' where id = 1
      rows: *found

an_erasure_follows_joins_steps_and_elements:
  specs: |
    spec_version: 1
    entities:
      person:
        grain: one row per person
        key: [id]
        source: people
        erasures: {source: requests, key: {email: $.address}}
        fields: {id: int, email: {type: string, classification: pii, required: true}}
      sale: {grain: one row per sale, key: [id], source: sales, fields: {id: int, buyer: int, seller: int}}
      deal:
        grain: one row per sale
        key: [id]
        source: gold.mart_sales
        scd: type2
        fields: {id: int, buyer: int, seller: int, b_email: {type: string, required: true}, s_email: string}
      notice:
        grain: one row per sale
        key: [id]
        source: silver.addressed
        materialization: incremental_by_key
        fields: {id: int, buyer: int, email: string}
      label: {grain: one row per sale, key: [id], source: silver.addressed, fields: {id: int, email: {type: string, required: true}}}
      tally:
        grain: one row per sale
        key: [id]
        source: silver.addressed
        scd: type2
        unmapped: [$.email]
        quarantine: {retention: 90d}
        fields: {id: {type: int, quality: [{rule: range, max: 8, on_fail: quarantine}]}, buyer: int}
      parcel:
        grain: one row per parcel
        key: [id, n]
        source: sales
        each: $.parcels
        materialization: incremental_by_key
        quarantine: {retention: 90d}
        erasures: {source: requests, key: {buyer: $.id}}
        fields:
          id: int
          buyer: int
          n: {type: int, from: "@index"}
          kilos: {type: int, from: "@.kilos"}
          street: {type: string, from: "@.street", classification: pii}
    relationships:
      - {name: bought, from: sale, to: person, via: {buyer: id}, cardinality: many_to_one}
      - {name: sold, from: sale, to: person, via: {seller: id}, cardinality: many_to_one}
    ---
    marts_version: 1
    marts:
      sales: {grain: sale, base: sale, flatten: [{via: bought, prefix: b_}, {via: sold, prefix: s_}]}
    ---
    steps_version: 1
    steps: [{use: addressed@1, outputs: {out: addressed}}]
  files:
    steps/addressed.sql: SELECT s.id, s.buyer, p.email FROM silver.sale s JOIN silver.person p ON p.id = s.buyer
    steps/addressed.yaml: |
      {ref: addressed, version: 1, kind: sql_model, determinism: pure, runtime_lock: a, outputs: {out: {grain: a sale, key: [id],
        produces: {id: {type: int}, buyer: {type: int}, email: {type: string, required: true}}}}}
  builds:
    - sql: |
        create table bronze.people as select * from (values (1, 'gone'), (2, 'stays')) t(id, email);
        create table bronze.sales as select * from (values
          (7, 1, 2, '[{"kilos": 1, "street": "gone"}, {"kilos": "x", "street": "gone"}]'),
          (8, 2, 1, '[{"kilos": 2, "street": "stays"}]'), (9, 1, 1, '[]')) t(id, buyer, seller, parcels);
        create table bronze.requests (id int, address varchar)
    - sql: |
        delete from bronze.sales where id = 9;
        insert into bronze.requests values (1, 'gone')
    - rows:
        select id, b_email, s_email from silver.deal: [[7, null, stays], [8, stays, null], [9, null, null]]
        select id, email from silver.notice: [[7, null], [8, stays], [9, null]]
        select id, email from silver.label: [[7, null], [8, stays]]
        select id, kilos, street from silver.parcel: [[7, 1, null], [8, 2, stays]]
        ? |
          select t from (select t::text t from silver.deal__history t union all select t::text from silver.notice__ledger t
            union all select t::text from silver.tally__reject t
            union all select t::text from silver.parcel__ledger t union all select t::text from silver.parcel__reject t)
          where t like '%gone%'
        : []
