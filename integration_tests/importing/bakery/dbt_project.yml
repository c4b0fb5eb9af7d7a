name: bakery
version: "1.0"
profile: bakery
flags: {send_anonymous_usage_stats: false}
vars: {methods: [card, cash, voucher]}
seeds:
  bakery:
    raw: {+schema: raw}
models:
  bakery:
    +materialized: table
    staging: {+materialized: view, +schema: staging}
