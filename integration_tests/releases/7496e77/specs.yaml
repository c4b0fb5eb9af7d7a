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
  rate:
    grain: one row per currency
    key: [base]
    source: rates
    fields: {base: string, quote: string, rate: int, starts: date, ends: date}
  line:
    grain: one row per line of a basket
    key: [basket, place]
    source: baskets
    each: $.lines
    unmapped: [$._ingested_at]
    partition_by: [months(day)]
    quarantine: {retention: 36500d}
    fields:
      basket: int
      place: {type: int, from: "@index"}
      day: {type: date, transform: [{parse_date: "%d/%m/%Y"}]}
      sku: {type: string, from: "@.sku", transform: [trim, upper], quality: [{rule: unique, on_fail: flag}]}
      label: {type: string, expr: "COALESCE(sku, 'none') || '!'", quality: [{rule: length, max: 9, on_fail: flag}]}
      usd: {type: "decimal(9,2)", from: "@.euros", currency_in: EUR, transform: [{to_decimal: [9, 2]}, {convert: [EUR, USD, day]}]}
---
catalog_version: 1
vertical: retail
fx_rates: {relation: rate, from: base, to: quote, rate: rate, valid_from: starts, valid_to: ends}
