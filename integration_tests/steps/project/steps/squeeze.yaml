ref: squeeze
version: 1
kind: sql_macro
determinism: pure
runtime_lock: none
accepts: {text: string}
outputs: {value: {grain: row, key: [v], produces: {v: {type: string}}}}
