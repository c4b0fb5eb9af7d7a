spec_version: 1
entities:
  reading:
    grain: one row per reading
    key: [id]
    source: step_readings
    fields:
      id: int
      meter: {type: string, transform: [{step: squeeze@1}]}
      amount: decimal(30,9)
      taken_at: timestamp
  busy_meter:
    grain: one row per meter
    key: [meter]
    source: silver.meter
    fields: {meter: string, readings: int}
---
steps_version: 1
steps:
  - use: split@1
    inputs: {readings: silver.reading}
    outputs: {meters: silver.meter, oddities: silver.oddity}
    quality: [{rule: expression, name: few, expr: readings < 3, on_fail: fail}]
    applies_to: {few: meters}
  - use: latest@1
    inputs: {readings: silver.reading}
    outputs: {latest: silver.latest_reading}
    parameters: {skip: "it's {{ x }} {% if @y"}
    quality: [{rule: expression, name: small, expr: amount < 100, on_fail: flag}]
    applies_to: {small: latest}
