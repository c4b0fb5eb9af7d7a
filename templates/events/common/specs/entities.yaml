# yaml-language-server: $schema=../.schemas/entity_model.json
spec_version: 1
entities:
  event:
    grain: one row per thing that a visitor did
    key: [event_id]
    source: {ref: tracker_events}
    materialization: incremental_by_key
    ingestion: {ingested_at: "$.received_at"}
    # The tracker sends an event again when it gets no reply.
    dedupe: {keep: latest_by, field: _ingested_at, tie_break: [name]}
    exclude: [{from: "$.payload.bot", op: eq, values: [true], before_dedupe: true}]
    quarantine: {retention: 30d}
    fields:
      event_id: string
      visitor: {type: string, from: "$.payload.visitor", required: true}
      name: {type: string, from: "$.payload.name"}
      happened_at: {type: timestamp, from: "$.payload.at"}
      page: {type: string, from: "$.payload.page"}
      utm_source: {type: string, from: "$.payload.utm.source", transform: [lower]}

  spend:
    grain: one row per invoice of an ad network
    key: [day, network]
    source: {ref: ads_spend}
    fields: {day: date, network: string, cost: "decimal(12,2)"}
