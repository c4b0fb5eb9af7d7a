ref: mailbox
version: 1
kind: sql_macro
determinism: pure
runtime_lock: none
accepts: {email: string}
outputs:
  value: {grain: row, key: [mailbox], produces: {mailbox: {type: string}}}
