# Every column is text, as a loader would land it. The specs say what each one means.
seeds:
  - name: ads_spend
    config:
      column_types:
        day: varchar
        network: varchar
        cost: varchar
  - name: tracker_events
    config:
      column_types:
        event_id: varchar
        received_at: varchar
        payload: varchar
