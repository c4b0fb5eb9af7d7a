spec_version: 1
entities:
  account:
    grain: one row per account
    key: [id]
    source: SCRATCH.accounts
    materialization: incremental_by_key
    quarantine: {retention: 30d}
    fields:
      id: int
      balance: {type: "decimal(9,2)", quality: [{rule: range, min: 0, on_fail: fail}]}
  plan:
    grain: one row per version of a plan
    key: [id]
    source: SCRATCH.plans
    scd: type2
    fields: {id: int, tier: string}
---
marts_version: 1
marts:
  accounts: {grain: account, base: account}
