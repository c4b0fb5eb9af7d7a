snapshots:
  - name: customer_tiers
    relation: source('shop', 'customers')
    config: {unique_key: id, strategy: check, check_cols: [tier]}
