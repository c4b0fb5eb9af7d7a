# Small projects that between them use every key. Each is a list of documents.
entity:
  - spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: {ref: items, package: shop}
        owner: sales
        tags: [core]
        description: Items.
        grants: {select: [analyst]}
        fields:
          id: int
          a: {type: int, required: true, determines: [b], assert: {min: 1, max: 5, not_null: true, enum: [1, 2]}}
          b: {type: string, classification: pii, description: Text., assert: {regex: a}}

reading:
  - spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        each: $.lines
        exclude: [{from: $.test, op: eq, values: [true]}, {from: $.n, op: eq, values: [1]}]
        ingestion: {ingested_at: $.at, load_id: $.batch, row_id: $.uid}
        freshness: {warn_after: 1d, error_after: 9d}
        fields: {id: {type: int, from: $.key, transform: [{name: strip_prefix, args: [a]}, {name: to_int}]}}

storage:
  - spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        materialization: incremental_by_key
        partition_by: [id]
        arrival_lag: 1d
        unmapped: [$._ingested_at, $.card]
        dedupe: {keep: latest_by, field: n, tie_break: [id]}
        quarantine: {retention: 1d, redact: [$.card]}
        fields: {id: int, n: {type: int, renamed_from: m}}

history:
  - spec_version: 1
    entities:
      seen: {grain: a row, key: [id], source: items, scd: type2, history: {deletes: close}, fields: {id: int}}
      dated: {grain: a row, key: [id], source: items, scd: type2, history: {changed_at: day}, fields: {id: int, day: date}}

rules:
  - spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        quality: [{rule: expression, name: small, expr: id < 5, on_fail: flag}]
        fields:
          id: int
          s:
            type: string
            quality:
              - {rule: unique, on_fail: flag}
              - {rule: length, min: 1, max: 5, on_fail: flag}
              - {rule: pattern, regex: a, on_fail: flag}
              - {rule: in_set, values: [a], on_fail: flag}
              - {rule: normalize, form: nfc, on_fail: flag}
              - {rule: charset, allow: [U+0020], on_fail: flag}
              - {rule: charset, forbid: [U+0020], on_fail: flag}

relationships:
  - catalog_version: 1
    vertical: shop
    canonical_relationships:
      - {from: child, to: parent, via: up, cardinality: one_to_one}
      - {from: parent, to: parent, via: id, cardinality: one_to_one}
  - spec_version: 1
    entities:
      parent: {grain: a row, key: [id], source: parents, fields: {id: int}}
      child:
        grain: a row
        key: [id]
        source: children
        quality:
          - {rule: referential, via: of, on_missing: flag}
          - {rule: no_overlap, per: [up], from: low, until: high, on_fail: flag}
        fields: {id: int, up: int, low: int, high: int}
    relationships:
      - {name: of, from: child, to: parent, via: {up: id}, cardinality: many_to_one}
      - {name: is, from: parent, to: parent, via: {id: id}, cardinality: one_to_one}
    reconcile: [{name: same, left: child.id, right: parent.id, tolerance: 1, on_fail: flag}]
    coverage: [{name: some, relationship: of, min: 2, on_fail: flag}]

catalog:
  - catalog_version: 1
    vertical: shop
    canonical_fields:
      price: {entity: item, type: int, id: cf_1, description: A price., unit: currency, tax_basis: net, currency: EUR}
      half: {entity: item, type: int}
      fee: {entity: item, type: int, unit: currency, tax_basis: gross}
      tip: {entity: item, type: int, unit: currency, tax_basis: gross}
      total:
        entity: item
        type: int
        unit: currency
        tax_basis: net
        currency: EUR
        recipes: [{id: parts, requires: [half, n], types: {n: int}, expr: half * n}]
    date_dimension: {name: days, grain: day, start_year: 2020, end_year: 2030}
  - spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        fields:
          id: int
          price: {type: int, canonical: price}
          total: {type: int, canonical: total}
          fee: {type: int, canonical: fee}
          tip: {type: int, canonical: tip}
          rest: int
          extra: int
          one: int
  - mapping_version: 1
    source: items
    target: item
    key: {id: {from: $.id}}
    fields:
      price: {from: $.price}
      total: {recipe: parts, from: {half: $.half, n: $.n}, direct: $.total}
      rest: {expr: total - price}
      fee: {from: $.fee}
      tip: {from: $.tip}
      extra: {expr: fee + tip}
      one: {value: 1}

currencies:
  - catalog_version: 1
    vertical: shop
    fx_rates: {relation: rates, from: base, to: quote, rate: rate, valid_from: since, valid_to: until}
  - spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        partition_by: [days(at)]
        materialization: full
        fields:
          id: string
          at: {type: timestamp, transform: [{parse_ts: ISO8601}], zone_in: UTC, assert: {min: 2020-01-01}}
          n: {type: "decimal(9,2)", currency_in: {column: id}, transform: [{to_decimal: [9, 2]}, {convert: [id, EUR, at]}]}

marts:
  - spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, scd: type2, fields: {id: int, up: int, at: timestamp}}
    relationships: [{name: of, from: item, to: item, via: {up: id}, cardinality: many_to_one}]
  - marts_version: 1
    marts:
      items:
        grain: item
        base: item
        reading: current
        materialization: full
        flatten:
          - {via: of, prefix: then_, as_of: at}
          - {via: of, prefix: now_, reading: current}
          - {date: at, role: sold, zone: Asia/Tokyo}

summaries:
  - spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, fields: {id: int}}
    relationships: [{name: of, from: item, to: item, via: {id: id}, cardinality: many_to_one}]
  - marts_version: 1
    marts:
      items:
        grain: item
        base: item
        owner: sales
        description: Items.
        grants: {select: [analyst]}
        partition_by: [id]
        flatten: [{summarize: of, columns: {n: {agg: sum, expr: id, where: id > 1}}}]
        assert: [{name: few, measure: n, agg: sum, by: [id], min: 1, max: 5, on_fail: flag}]
  - exposures_version: 1
    exposures:
      board: {kind: dashboard, owner: sales, url: "https://example.com", depends_on: {marts: [items]}}

computed_marts:
  - spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, cluster_by: [id], fields: {id: int, word: string, ok: bool, day: date}}
    relationships: [{name: of, from: item, to: item, via: {id: id}, cardinality: many_to_one}]
  - marts_version: 1
    marts:
      items:
        base: item
        table: fct_items
        tags: [daily]
        materialization: full
        where: id > 1
        columns: {twice: {expr: id * 2, type: "decimal(20,1)", description: Doubled., classification: pii}}
        flatten:
          - summarize: of
            columns:
              words: {agg: string_agg, expr: word, order_by: [day], separator: ";", default: none}
              earliest: {agg: first, expr: word, order_by: [day]}
              high: {agg: percentile, expr: id, p: 0.5}
              some: {agg: any, expr: ok}
      sorted: {base: item, cluster_by: [day]}

measures:
  - catalog_version: 1
    vertical: shop
    canonical_fields: {cost: {entity: item, type: int}}
    metric_templates: {summed: {grain: item, additivity: additive, agg: sum, expr: id}}
  - spec_version: 1
    entities:
      item: {grain: a row, key: [id, day], source: items, fields: {id: int, day: date}}
  - metrics_version: 1
    metrics:
      total: {template: summed, flow: true, id: m_1, description: The total., owner: sales}
      some: {grain: item, additivity: additive, agg: max, expr: id, filter: [{dimension: id, op: eq, values: [1]}, {dimension: id, op: eq, column: id}]}
      later: {template: summed, flow: true, requires: [cost]}
      latest: {template: summed, flow: true, requires_metrics: [later]}
  - marts_version: 1
    marts:
      dear: {grain: item, base: item, flatten: [{date: day, role: sold}], measures: [total, some], cost_hint: 2}
      plain: {grain: item, base: item, flatten: [{date: day, role: sold}], measures: [total]}
    rollups:
      ids: {of: dear, keep: [id], measures: [some], materialization: full}
  - exposures_version: 1
    exposures:
      board: {kind: dashboard, owner: sales, depends_on: {metrics: [total]}}

time:
  - spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, fields: {id: int, day: date}}
  - metrics_version: 1
    metrics:
      total: &sum {grain: item, additivity: additive, agg: sum, expr: id}
      share: {additivity: ratio, ratio: {numerator: total, denominator: total, includes_zero_denominator: true}}
      held: {<<: *sum, additivity: semi_additive, semi_additive: {over: day, rule: last, per: [id]}}
      recent: {<<: *sum, cumulative: {window: 2 days, period_agg: first}}
      so_far: {<<: *sum, cumulative: {grain_to_date: year}}
      growth:
        additivity: non_additive
        derived: {expr: a - b, inputs: {a: {metric: total, offset: {window: 1 day}}, b: {metric: total, offset: {to_grain: year}}}}
  - marts_version: 1
    marts:
      items: {grain: item, base: item, flatten: [{date: day, role: sold}], measures: [total, held, recent, so_far]}

spanning:
  - spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, fields: {id: int, day: date, due: date}}
  - metrics_version: 1
    calendar: {week_start: sunday, fiscal_year_start: february, pattern: 4-5-4}
    dimensions: {who: {fields: [item.id]}}
    metrics:
      total: &ids {grain: item, additivity: additive, agg: sum, expr: id, label: Total, format: number}
      few: {<<: *ids, filter: [{dimension: id, op: gt, values: [1]}]}
      so_far: {<<: *ids, cumulative: {grain_to_date: fiscal_year}}
      opening: {additivity: non_additive, derived: {expr: a, inputs: {a: {metric: total, offset: {to_grain: fiscal_year}}}}}
      high: {grain: item, additivity: non_additive, agg: percentile, p: 0.8, expr: id}
      share: {additivity: ratio, ratio: {numerator: few, denominator: {metric: high, ignore: [month]}, mixed_inputs: true}}
      rest: {additivity: non_additive, derived: {expr: a - b, inputs: {a: total, b: few}, mixed_inputs: true}}
      both: {additivity: non_additive, mixed_inputs: true, derived: {expr: a + b, inputs: {a: total, b: few}}}
      rate: {additivity: ratio, conversion: {from: total, to: few, by: who, window: 7 days}}
  - marts_version: 1
    marts:
      items: {grain: item, base: item, flatten: [{date: day, role: sold}, {date: due, role: owed, default: true}], measures: [total, few, so_far, high]}

macros:
  - spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        fields:
          id: {type: int, transform: [to_int, {step: less@1}]}
          n:
            type: int
            step: less@1
            from: {v: $.n}
            parameters: {by: 2}
            quality: [{rule: not_null, on_fail: repair, repair: {via: less@1, parameters: {by: 3}, fallback: flag}}]

steps:
  - catalog_version: 1
    vertical: shop
    canonical_fields: {number: {entity: drawn, type: int}}
  - spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, fields: {id: int}}
  - metrics_version: 1
    metrics:
      total: {requires: [number], additivity: additive, agg: sum, expr: number}
  - steps_version: 1
    steps:
      - use: draw@1
        id: s_1
        inputs: {items: silver.item}
        outputs: {out: silver.drawn}
        parameters: {least: 1}
        seed: 7
        quality: [{rule: expression, name: small, expr: id < 5, on_fail: fail}]
        applies_to: {small: out}
        canonical: {out: {id: number}}

kept_fields:
  - spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, fields: {id: int, up: int}}
    relationships: [{name: of, from: item, to: item, via: {up: id}, cardinality: many_to_one}]
  - marts_version: 1
    marts:
      items: {grain: item, base: item, fields: [id], flatten: [{via: of, prefix: its_, fields: [up]}]}

per_row:
  - spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: items, fields: {id: int, day: date, box: int}}
      box: {grain: a box, key: [id], source: boxes, fields: {id: int, price: int}}
      priced: {grain: a row, key: [id], source: gold.mart_items, fields: {id: int, box: int, box_price: int}}
    relationships:
      - {name: held, from: item, to: box, via: {box: id}, cardinality: many_to_one}
      - {name: listed, from: priced, to: box, via: {box: id}, cardinality: many_to_one}
  - metrics_version: 1
    metrics:
      worth: {grain: item, additivity: additive, agg: sum, expr: box_price, per_row: true}
  - marts_version: 1
    marts:
      items: {grain: item, base: item, flatten: [{via: held, prefix: box_}, {date: day, role: sold}], measures: [worth]}
      boxes: {grain: box, base: box, flatten: [{summarize: listed, columns: {worth: {agg: sum, expr: box_price, per_row: true}}}]}

declared_source:
  - spec_version: 1
    entities:
      item: {grain: a row, key: [id], source: {source: [ecom, items]}, fields: {id: int}}

erasures:
  - spec_version: 1
    entities:
      person:
        grain: a row
        key: [id]
        source: people
        erasures: {source: requests, key: {id: $.person}}
        fields: {id: int, email: {type: string, classification: pii}}

losses:
  - spec_version: 1
    entities:
      item:
        grain: a row
        key: [id]
        source: items
        materialization: incremental_by_key
        deletes: remove
        volume: {max_loss: 20%}
        quarantine: {retention: 90d, fail_above: 1%}
        exclude: [{from: $.is_test, op: eq, values: [true], before_dedupe: true}]
        fields: {id: int}
