# Every column is text, as a loader would land it. The specs say what each one means.
seeds:
  - name: billing_changes
    config:
      column_types:
        op: varchar
        committed_at: varchar
        subscription_id: varchar
        account_id: varchar
        plan: varchar
        fee_cents: varchar
  - name: crm_accounts
    config:
      column_types:
        account_id: varchar
        name: varchar
        segment: varchar
        billing_email: varchar
