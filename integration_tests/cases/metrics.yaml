rollups_and_quality_metrics_answer_through_the_host:
  specs: |
    spec_version: 1
    entities:
      sale:
        grain: one row per sale
        key: [id]
        source: sales
        quarantine: {retention: 30d}
        fields: {id: int, day: date, channel: string, amount: "decimal(10,2)"}
    ---
    metrics_version: 1
    metrics:
      revenue: &revenue {grain: sale, additivity: additive, agg: sum, expr: amount}
      order: {grain: sale, additivity: additive, agg: count}
      online:
        <<: *revenue
        description: "{{ not_jinja }}"
        filter: [{dimension: channel, op: eq, values: ["{{ web }} 100%"]}]
      to_date: {<<: *revenue, cumulative: {grain_to_date: year}}
      basket: {additivity: ratio, ratio: {numerator: revenue, denominator: order}}
    ---
    marts_version: 1
    marts:
      sales:
        grain: sale
        base: sale
        flatten: [{date: day, role: sold}]
        measures: [revenue, order, online, to_date]
    rollups:
      monthly: {of: sales, keep: [sold_month], measures: [revenue, order, online]}
  builds:
    - sql: |
        create table bronze.sales as from (values
          (1, '2024-01-05', '{{ web }} 100%', '10.00'), (2, '2024-01-20', 'shop', '0.01'),
          (3, '2024-02-01', 'shop', '5.00'), (4, null, null, '2.00'), (5, '2024-02-02', 'shop', 'ten')
        ) sales(id, day, channel, amount)
      rows:
        select * from gold.mart_monthly:
          [[2024-01-01, 10.01, 2, 10], [2024-02-01, 5, 1, null], [null, 2, 1, null]]
      query:
        --metrics basket,online --by sold_year: [[2024-01-01, 5.003333333, 10], [null, 2, null]]
        "--metrics to_date --by sold_month --where '{\"sold_month\": \"2024-02-01\"}'":
          [[2024-02-01, 15.01]]
        "--metrics online --where '{\"channel\": {\"$like\": \"{{%\"}}'": [[10]]
        --metrics quality_rows_evaluated,quality_rows_failed,quality_quarantine_rate --by entity:
          [[sale, 5, 1, 0.2]]
