ref: split
version: 1
kind: python_model
entrypoint: splitting:split
frame: pandas
determinism: pure
runtime_lock: none
inputs: {readings: {grain: reading, requires: [meter, amount]}}
outputs:
  meters:
    grain: meter
    key: [meter]
    produces:
      meter: {type: string}
      total: {type: "decimal(38,9)"}
      readings: {type: int, required: true}
      detail: {type: variant}
  oddities:
    grain: reading
    key: [id]
    references: {meter: meters}
    produces: {id: {type: int}, meter: {type: string}, amount: {type: "decimal(30,9)"}}
