bare_sql_files_between_entities_and_marts:
  env: {BLOOMERY_RUN_DATE: "2025-03-15"}
  specs: |
    spec_version: 1
    entities:
      account: {grain: an account, key: [id], source: accounts, fields: {id: int, boss: int, since: date, fee: int}}
    ---
    marts_version: 1
    marts:
      billing: {base: account_month, columns: {twice: fee * 2}}
  files:
    steps/account_month.sql: |
      -- Each account's months, {{ not jinja }}.
      SELECT a.id, p.start AS month, a.fee FROM account a, periods(since, run_date, 'month') p(start)
    steps/latest.sql: |
      -- bloomery: key = twice
      SELECT id, twice, '{{ x }} @y' AS note FROM billing
      QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY month DESC) = 1
    steps/chain.sql: |
      WITH RECURSIVE below AS (
        SELECT id, 0 AS depth FROM account WHERE boss IS NULL
        UNION ALL SELECT a.id, depth + 1 FROM account a JOIN below b ON a.boss = b.id
      )
      SELECT id, depth / (SELECT COUNT(*) FROM account) AS share FROM below ORDER BY depth DESC LIMIT 1
    steps/native.yaml: |
      {ref: native, version: 1, kind: sql_model, determinism: pure, runtime_lock: none,
       outputs: {out: {grain: an account, key: [id], produces: {id: {type: int}, tag: {type: string}}}}}
    steps/native.sql: |
      -- bloomery: dialect = duckdb
      SELECT id, {'a': {'b': '{{ x }}'}}.a.b AS tag FROM latest WHERE id = 1 -- {% if
    specs/wiring.yaml: |
      steps_version: 1
      steps: [{use: native@1, outputs: {out: silver.native}}]
  builds:
    - sql: |
        create table bronze.accounts as from (values (1, null, date '2025-02-10', 5), (2, 1, date '2025-03-01', 7))
          t(id, boss, since, fee)
      rows:
        select id, month, twice from gold.mart_billing: [[1, 2025-02-01, 10], [1, 2025-03-01, 10], [2, 2025-03-01, 14]]
        select * from silver.latest: &published [[1, 10, "{{ x }} @y"], [2, 14, "{{ x }} @y"]]
        select * from silver.chain: [[2, 0.5]]
        select * from silver.native: [[1, "{{ x }}"]]
    - sql: update bronze.accounts set fee = 5
      blocked: [key_unique]
      rows:
        select * from silver.latest: *published
