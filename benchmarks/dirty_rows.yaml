spec_version: 1
entities:
  sale:
    grain: one row per sale
    key: [id]
    source: sales
    materialization: full
    unmapped: ["$._ingested_at", "$._load_id", "$._source_row_id"]
    dedupe: {keep: latest_by, field: _ingested_at, tie_break: [_load_id]}
    quarantine: {retention: 90d}
    fields:
      id: string
      email:
        type: string
        transform: [trim, lower]
        quality: [{rule: pattern, regex: "^[^@]+@[^@]+$", on_fail: flag}]
      status:
        type: string
        quality: [{rule: in_set, values: [open, paid, void], on_fail: quarantine}]
      quantity: {type: int, quality: [{rule: range, min: 1, on_fail: quarantine}]}
      amount: {type: "decimal(12,2)", quality: [{rule: range, max: 990, on_fail: flag}]}
      sold_on: date
