ref: resolve_customers
version: 1
kind: python_model
entrypoint: matching:resolve
determinism: pure
runtime_lock: rapidfuzz-3  # change it with the library, and the outputs are restated
lineage: coarse
inputs:
  accounts: {grain: account, requires: [system, account_id, name, email, postcode]}
parameters:
  threshold: {type: "decimal(3,2)", default: 0.9, min: 0, max: 1}
outputs:
  customer:
    grain: one row per customer
    key: [customer_id]
    produces:
      customer_id: {type: string}
      name: {type: string}
      accounts: {type: int, required: true}
  link:
    grain: one row per account
    key: [system, account_id]
    references: {customer_id: customer}
    produces:
      system: {type: string}
      account_id: {type: string}
      customer_id: {type: string, required: true}
