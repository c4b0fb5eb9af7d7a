spec_version: 1
entities:
  order:
    grain: one row per order
    key: [id]
    source: orders
    materialization: incremental_by_key
    ingestion: {ingested_at: $.landed, row_id: $.event}
    dedupe: {keep: latest_by, field: _ingested_at, tie_break: [_source_row_id]}
    quarantine: {retention: 36500d}
    exclude: [{from: $.id, op: lt, values: [0]}]
    fields:
      id: int
      total: {type: "decimal(8,2)", quality: [{rule: range, min: 0, on_fail: quarantine}]}
  customer:
    grain: one row per customer
    key: [id]
    source: customers
    scd: type2
    quarantine: {retention: 36500d}
    fields: {id: int, segment: string}
  price:
    grain: one row per product
    key: [sku]
    source: prices
    scd: type2
    history: {changed_at: since}
    fields: {sku: string, since: date, cents: int}
  visit:
    grain: one row per visit
    key: [id]
    source: visits
    ingestion: {row_id: $.event}
    quarantine: {retention: 36500d}
    fields: {id: int}
