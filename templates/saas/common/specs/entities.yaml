# yaml-language-server: $schema=../.schemas/entity_model.json
spec_version: 1
entities:
  account:
    grain: one row per company
    key: [account_id]
    source: {ref: crm_accounts}
    fields:
      account_id: int
      name: string
      segment: string
      billing_email: {type: string, classification: pii}

  subscription:
    description: Each plan and fee that a subscription has had, from valid_from until valid_to.
    grain: one row per subscription
    key: [subscription_id]
    # The billing system sends a row for each change. A deletion ends the last version.
    source: {ref: billing_changes}
    scd: type2
    history: {changed_at: committed_at}
    exclude: [{from: "$.op", op: eq, values: [delete]}]
    quarantine: {retention: 90d}
    fields:
      subscription_id: int
      account_id: {type: int, required: true}
      committed_at: timestamp
      plan: string
      fee_cents: {type: int, quality: [{rule: range, min: 0, on_fail: quarantine}]}
      fee: {type: "decimal(12,2)", expr: fee_cents / 100, description: Dollars a month.}

relationships:
  - name: month_of_account
    from: account_month
    to: account
    via: {account_id: account_id}
    cardinality: many_to_one
