steps_version: 1
steps:
  - use: resolve_customers@1
    inputs: {accounts: silver.account}
    outputs: {customer: silver.customer, link: silver.customer_link}
    parameters: {threshold: 0.85}
    quality:
      # A large cluster means that something like a shared mailbox has chained strangers together.
      - {rule: expression, name: plausible_cluster, expr: accounts <= 5, on_fail: fail}
    applies_to: {plausible_cluster: customer}
