ref: latest
version: 1
kind: sql_model
determinism: pure
runtime_lock: none
inputs: {readings: {grain: reading}}
parameters: {skip: {type: string}, since: {type: date, default: 2020-01-01}}
outputs:
  latest:
    grain: meter
    key: [meter]
    produces: {meter: {type: string}, amount: {type: "decimal(30,9)"}, taken_at: {type: timestamp}}
