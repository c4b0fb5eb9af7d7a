# Keys of the catalog, and the rarer keys around it, run from a spec to a number.

a_catalog_shapes_the_calendar_and_the_metrics:
  specs: |
    catalog_version: 1
    vertical: shop
    canonical_fields:
      net_price: {entity: line, type: "decimal(8,2)", unit: currency, tax_basis: net, currency: EUR}
    canonical_relationships: [{from: line, to: basket, via: basket_id, cardinality: many_to_one}]
    metric_templates:
      takings: {requires: [net_price], grain: line, agg: sum, expr: net_price, additivity: additive}
    date_dimension: {name: dim_date, grain: day, start_year: 2024, end_year: 2025}
    ---
    spec_version: 1
    entities:
      basket: {grain: one row per basket, key: [id], scd: type1, source: baskets, fields: {id: int}}
      line:
        grain: one row per line
        key: [id]
        source: lines
        fields:
          id: int
          basket_id: int
          price: {type: "decimal(8,2)", canonical: net_price, classification: public}
          sold_at: {type: timestamp, transform: [{parse_ts: "%d.%m.%Y %H:%M"}], zone_in: UTC}
          size:
            type: string
            transform: [{enum_map: [S, small, L, large]}]
            quality: [{rule: in_enum, on_fail: flag}, {rule: normalize, form: nfc, on_fail: flag}]
    relationships:
      - {name: holds, from: basket, to: line, via: {id: basket_id}, cardinality: one_to_many}
    ---
    metrics_version: 1
    metrics:
      revenue: {template: takings}
      small_revenue: {template: takings, filter: [{dimension: price, op: lte, values: [2]}]}
    ---
    marts_version: 1
    marts:
      lines:
        grain: line
        base: line
        cost_hint: 2
        flatten: [{date: sold_at, role: sold}]
        measures: [revenue, small_revenue]
      baskets:
        grain: basket
        base: basket
        flatten: [{summarize: holds, columns: {line_count: {agg: count, expr: id}}}]
  builds:
    - sql: |
        create table bronze.baskets as from (values (1), (2)) t(id);
        create table bronze.lines as from (values
          (1, 1, '2.00', '31.01.2024 23:30', 'S'),
          (2, 1, '5.50', '01.02.2024 00:30', 'e' || chr(769))
        ) t(id, basket_id, price, sold_at, size)
      rows:
        select min(date_day), max(date_day), count(*) from gold.dim_date: [[2024-01-01, 2025-12-31, 731]]
        select id, _quality_flags from silver.line: [[1, []], [2, [size_in_enum, size_normalize]]]
        select id, line_count from gold.mart_baskets: [[1, 2], [2, 0]]
      query:
        --metrics revenue --by sold_month: [[2024-01-01, 2], [2024-02-01, 5.5]]
        --metrics small_revenue: [[2]]
