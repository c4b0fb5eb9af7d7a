# Under each error class: a fault, as edits of sample.yaml. It must give that error and no other.
SpecParseError:
  unknown key: {"    owner: crm": "    onwer: crm"}
  misspelt required key: {"grain: one row per customer": "grian: one row per customer"}
  key that nothing resembles: {"    owner: crm": "    colour: red"}
  missing key: {"    grain: one row per customer\n": ""}
  key from SQL: {"    owner: crm": "    where: id > 0"}
  many to many: {"via: {referrer_id: id}, cardinality: many_to_one": "via: {referrer_id: id}, cardinality: many_to_many"}
  template for a source: {"source: customers": "source: \"{{ source('crm', 'customers') }}\""}
  retention that may mean months: {"retention: 90d": "retention: 6m"}
  freshness without a limit: {"{warn_after: 6h, error_after: 1w}": "{}"}
  key without a value: {"grain: one row per customer": "grain:"}
  repeated key: {"    owner: crm": "    owner: crm\n    owner: sales"}
  no space after the colon: {"{type: bool, expr": "{type: bool, required:true, expr"}
  comma inside braces: {"expr: cents / 100}": "expr: round(cents, 2)}"}
  unknown type: {"position: int": "position: integer"}
  impossible decimal: {"list_price: float": "list_price: decimal(40,2)"}
  text for a list: {"key: [id]": "key: id"}
  list for text: {"source: customers": "source: [customers]"}
  empty key: {"key: [id]": "key: []"}
  repeated key field: {"key: [id]": "key: [id, id]"}
  unknown choice: {"scd: type2": "scd: type_2"}
  not a flag: {"required: true": "required: maybe"}
  below the least: {"cost_hint: 2": "cost_hint: 0"}
  bad duration: {"retention: 90d": "retention: 3 months"}
  bad name: {"  board:": "  Board Pack:"}
  column for a path: {'from: "$.id"': "from: id"}
  broken path: {'"@.sku"': '"@.sku[*]"'}
  element without each: {"{from: $.n}": '{from: "@.n"}'}
  unknown rule: {"rule: length": "rule: lenght"}
  row rule on a field: {"rule: in_enum": "rule: expression"}
  field rule on an entity: {"rule: referential": "rule: unique"}
  rule without bounds: {"min: 3, max: 3, ": ""}
  repair without a macro: {"form: nfc, on_fail: flag": "form: nfc, on_fail: repair"}
  two forms: {"value: web": "value: web, expr: status"}
  chain on an expression: {"type: bool, expr": "type: bool, transform: [trim], expr"}
  field mapping without a form: {"{from: $.n}": "{transform: [to_int]}"}
  recipe with one path: {"from: {cents: $.cents}": "from: $.cents"}
  two transforms in one link: {"{parse_ts: ISO8601}, {to_utc": "{parse_ts: ISO8601, to_utc"}
  null constant: {"value: web": "value: null"}
  mapping key without a source: {"position: int": "position: {type: int, from: $.n}"}
  history of a type1 entity: {"    scd: type2\n    history": "    history"}
  deletes without a time: {"changed_at: since": "changed_at: since, deletes: close"}
  reserved field: {"referrer_id: string": "referrer_id: string\n      _quality_note: string"}
  field that determines itself: {"determines: [city]": "determines: [postcode]"}
  freshness the wrong way round: {"warn_after: 6h": "warn_after: 6w"}
  unsupported key: {"cost_hint: 2": "requires_evidence: locked"}
  unsupported document: {"exposures_version: 1": "exports_version: 1"}
  unknown version: {"marts_version: 1": "marts_version: 2"}
  no version key: {"marts_version: 1\n": ""}
  misspelt version key: {"metrics_version: 1": "metric_version: 1"}
  two kinds in one document: {"---\nexposures_version": "exposures_version"}
  second catalog: {"exposures_version: 1": "catalog_version: 1\nvertical: x\n---\nexposures_version: 1"}
  mart in two documents:
    "exposures_version: 1": "marts_version: 1\nmarts: {lines: {grain: line, base: line}}\n---\nexposures_version: 1"
  repeated relationship: {"name: referrer": "name: tariff_of_line"}
  repeated recipe: {"id: as_given": "id: from_cents"}
  unknown flatten step: {"{via: line_of_order, prefix: order_}": "line_of_order"}
  misspelt flatten step: {"{via: line_of_order,": "{vai: line_of_order,"}
  bad reconcile side: {"right: order.total": "right: sum(total)"}
  tab: {"    owner: crm": "\towner: crm"}
  open bracket: {"tags: [people]": "tags: [people"}
  open quote: {"owner: finance": "owner: 'finance"}
  unquoted element path: {'{from: "@.sku"}': "{from: @.sku}"}
  colon in plain text: {"description: What a line is worth.": "description: Net: after rebates."}
  backslash in double quotes: {'"^[0-9]"': '"^\d"'}
  control character: {"owner: crm": "owner: c\arm"}
  no-break space: {"owner: crm": "owner:\_crm"}
  no-break space inside braces: {"{from: $.n}": "{from:\_$.n}"}
  fence of a pasted example: {"catalog_version": "```yaml\ncatalog_version"}
  curly quotes: {'"@.sku"': "“@.sku”"}
  unknown alias: {"tags: [people]": "tags: *people"}
  foreign tag: {"owner: crm": "owner: !env OWNER"}

MissingReference:
  misspelt redact: {'redact: ["$.card"]': 'redact: ["$.crad"]'}
  key field: {"key: [sku]": "key: [sk]"}
  key field of a mart's base: {"key: [id]": "key: [idd]"}
  key field of a reconciled entity: {"key: [order_id]": "key: [order_idd]"}
  one of several key fields:
    "key: [order_id, position]": "key: [order_id, positon]"
    "sum(line.amount) by order_id, right: order.total": "line.amount, right: 'sum(line.amount) by order_id, position'"
  key field behind a metric that no mart lists:
    "key: [order_id]": "key: [order_idd]"
    "  growth:": "  freight: {template: line_sum, expr: order_shipping}\n  growth:"
  mapping target: {"target: line": "target: lines"}
  target of an entity's only mapping:
    "    source: {ref: stg_tariffs}\n": ""
    "metrics_version: 1": "mapping_version: 1\nsource: x\ntarget: tarif\nkey: {sku: {from: $.sku}}\n---\nmetrics_version: 1"
  mapped field: {'  sku: {from: "@.sku"}': '  skus: {from: "@.sku"}'}
  canonical field: {"canonical: line_total": "canonical: linetotal"}
  canonical field of another entity: {"canonical: quantity": "canonical: shipping"}
  name in an expression: {"status = 'paid'": "state = 'paid'"}
  name in a rule: {"shipping < 1000": "shiping < 1000"}
  determined field: {"determines: [city]": "determines: [cty]"}
  partition column: {"days(placed_at)": "days(placed)"}
  dedupe field: {"field: placed_at": "field: ingested_at"}
  changed_at: {"changed_at: since": "changed_at: sinse"}
  currency column: {"{column: currency}": "{column: curency}"}
  related entity: {"from: line, to: order, via: {": "from: line, to: orders, via: {"}
  joining field: {"via: {customer_id: id}": "via: {customer_id: uid}"}
  relationship of a rule: {"via: order_of_customer, on_missing": "via: customer, on_missing"}
  relationship of a coverage check: {"relationship: line_of_order": "relationship: line_order"}
  reconciled field: {"sum(line.amount)": "sum(line.amuont)"}
  base: {"    base: line": "    base: lines"}
  flattened relationship: {"{via: line_of_order,": "{via: line_of_ordr,"}
  date column: {"date: order_placed_at": "date: placed_at"}
  column of the project's own table:
    "  tariff:": "  copy: {grain: x, key: [id], source: silver.customer, fields: {id: string, mail: string, valid_to: date}}\n  tariff:"
  array of the project's own table:
    "  tariff:": "  copy: {grain: x, key: [id], source: silver.customer, each: $.mails, fields: {id: string}}\n  tariff:"
  column of the project's own rates:
    "  tariff:": "  rates: {grain: x, key: [base], source: x, fields: {base: string, quote: string, rate: float, since: date, untill: date}}\n  tariff:"
  summarized field: {"where: quantity > 0": "where: qty > 0"}
  asserted column: {"by: [ordered_month]": "by: [order_month]"}

ResolutionError:
  unmapped key: {"  position: {from: $.n}\n": ""}
  unmapped required field: {"  sku: {from: \"@.sku\"}\n": ""}
  key under fields: {"  position: {from: $.n}\nfields:": "fields:\n  position: {from: $.n}"}
  one source twice: {"source: till_lines": "source: bronze.web_orders"}
  unknown recipe: {"recipe: from_parts": "recipe: from_part"}
  recipe without a canonical field: {"quantity: {value: 1}": "sku2: {recipe: x}", "      position: int": "      position: int\n      sku2: string"}
  unknown operand: {'{price: "@.price"': '{prize: "@.price"'}
  unbound operand: {', rebate: "@.rebate"': ""}
  conversion to another currency than the catalog's: {"[currency, EUR,": "[currency, USD,"}
  currency of text: {"referrer_id: string": "referrer_id: {type: string, currency_in: EUR}"}
  renamed from a present field: {"renamed_from: town": "renamed_from: email"}
  validity column: {"referrer_id: string": "referrer_id: string\n      valid_to: date"}
  changed_at in the key: {"key: [sku]": "key: [sku, since]"}
  referential rule on the parent: {"via: order_of_customer, on_missing": "via: line_of_order, on_missing"}
  reconcile sides by other keys: {"sum(line.amount) by order_id": '"sum(line.amount) by order_id, sku"'}
  shared id: {"id: sales": "id: line_count"}

UntypedRecipeOperand:
  in arithmetic: {"types: {cents: int}, ": ""}
  in capitals, as text: {"types: {cents: int}, expr: cents / 100": "expr: \"greatest(CENTS, 'a')\""}
  in an ordering: {"types: {cents: int}, expr: cents / 100": "expr: \"greatest(cents, '5')\""}

CircularDerivation:
  field from itself: {"status = 'paid'": "not is_paid"}
  entity from its own coverage: {"source: shop.orders": "source: silver.has_lines__coverage"}
  entity from its own mart:
    "source: {ref: stg_tariffs}": "source: gold.mart_lines"
    "since: date, list_price: float, details: variant": "since: {type: date, from: $.ordered_day}"
  parents of each other:
    "source: customers": "source: customers\n    quality: [{rule: referential, via: back, on_missing: flag}]"
    "relationships:\n  - {name": "relationships:\n  - {name: back, from: customer, to: order, via: {id: channel}, cardinality: many_to_one}\n  - {name"
  entity from the quality mart: {"source: customers": "source: gold.mart_data_quality"}
  rates from the entity that converts:
    "relation: rates, from: base, to: quote, rate: rate, valid_from: since, valid_to: until": "relation: order, from: currency, to: status, rate: total, valid_from: placed_at, valid_to: placed_at"

UnknownStep:
  whose output others read:
    "exposures_version: 1": "steps_version: 1\nsteps: [{use: score@1, outputs: {scores: silver.score}}]\n---\nexposures_version: 1"
    "  - {name: referrer": "  - {name: scored, from: order, to: score, via: {order_id: id}, cardinality: one_to_one}\n  - {name: referrer"
    "right: order.total": "right: score.total"
    "rollups:": "  scores: {grain: score, base: score}\nrollups:"
    "  growth:": "  scored: {grain: score, additivity: additive, agg: count}\n  growth:"

UnknownTransformError:
  misspelt: {"[trim, lower]": "[trim, lowre]"}

TypeCheckError:
  range of two types: {"{rule: referential, via: order_of_customer, on_missing: unknown_member}": "{rule: no_overlap, per: [], from: placed_at, until: total, on_fail: flag}"}
  join of unlike types: {"via: {sku: sku}": "via: {position: sku}"}
  reconcile keys of unlike types: {"      order_id: int": "      order_id: decimal(19,0)"}
  summary of NULL: {"agg: sum, expr: amount, where": 'agg: max, expr: "null", where'}
  variant key: {"key: [sku]": "key: [details]"}
  days of text: {"days(placed_at)": "days(status)"}
  version dated by a number: {"changed_at: since": "changed_at: list_price"}
  rule that is no condition: {"shipping < 1000": "shipping + 1000"}
  constant of another type: {"{value: 1}": "{value: one}"}
  reconciled text: {"right: order.total": "right: order.status"}
  unknown zone of a role: {"zone: Europe/Oslo}": "zone: Europe/Olso}"}
  sum of text: {"measure: amount": "measure: sku"}

AssertLoweringError:
  bound on text: {'assert: {regex: "^[0-9]"}': "assert: {min: 1}"}
  regex on a number: {"min: 0, max: 100000,": "regex: x,"}
  member of another type: {"min: 0, max: 100000,": "enum: [none],"}

UnitMismatch:
  count from money: {"price * quantity - rebate": "price - quantity + rebate"}
TaxBasisMismatch:
  gross from net: {"(12,2)\", unit: currency, tax_basis: net": "(12,2)\", unit: currency, tax_basis: gross"}
  unlinked field: {"shipping < 1000": "shipping + total < 1000"}
  through a wider decimal: {"expr: amount, id": "expr: 'coalesce(amount, 0.000) + order_shipping', per_row: true, id"}
  through a cast to int: {"expr: amount, id": "expr: cast(amount as int) + order_shipping, per_row: true, id"}
  through a mart's columns: {"expr: amount, id": "expr: amount + order_shipping, per_row: true, id"}
CurrencyMismatch:
  two codes: {"tax_basis: net, currency: EUR}": "tax_basis: net, currency: NOK}"}
  code of the mapping:
    "total: {type: \"decimal(14,2)\",": "total: {type: \"decimal(14,2)\", canonical: shipping, currency_in: NOK,"
    "shipping < 1000": "shipping + total < 1000"
GrainMismatch:
  operand of the parent: {"rebate: {entity: line": "rebate: {entity: order"}

UndeclaredZone:
  anchor and bucket: {", {to_utc: Europe/Oslo}": ""}
  literal in a rule:
    "referrer_id: string": "referrer_id: string\n      seen: {type: timestamp, transform: [{parse_ts: ISO8601}], assert: {min: 2020-01-01}}"
  copied into a date:
    "referrer_id: string": "referrer_id: string\n      seen: {type: timestamp, transform: [{parse_ts: ISO8601}]}\n      copy: {type: timestamp, expr: seen}\n      day: {type: date, expr: cast(copy as date)}"
  part of the calendar:
    "referrer_id: string": "referrer_id: string\n      seen: {type: timestamp, transform: [{parse_ts: ISO8601}]}\n      year: {type: int, expr: year(seen)}"
  literal of another type:
    "referrer_id: string": "referrer_id: string\n      seen: {type: timestamp, transform: [{parse_ts: ISO8601}]}\n      late: {type: bool, expr: seen > date '2020-01-01'}"
  partition of a unique value:
    "referrer_id: string": "referrer_id: {type: string, quality: [{rule: unique, on_fail: flag}]}\n      seen: {type: timestamp, transform: [{parse_ts: ISO8601}]}"
    "owner: crm": "partition_by: [days(seen)]"

IngestionMetadataMissing:
  dedupe: {'"$._load_id", ': ""}
  freshness: {"each: $.lines": "each: $.lines\nfreshness: {warn_after: 1d, error_after: 2d}"}
  arrival_lag: {"owner: crm": "arrival_lag: 1d"}
  arrival_lag of zero: {"owner: crm": "arrival_lag: 0h"}
DedupeTieBreakMissing:
  none: {", tie_break: [_load_id]": ""}
DedupeDispositionConflict:
  flagged conversion: {"{to_utc: Europe/Oslo}]": "{to_utc: Europe/Oslo}], quality: [{rule: coercible, on_fail: flag}]"}
QuarantineRetentionMissing:
  no block: {"min: 1, on_fail: fail}]}": "min: 1, on_fail: quarantine}]}"}
RedactionConflict:
  part of a field: {'redact: ["$.card"]': 'redact: ["$.status.code"]'}
  second of a list:
    'quarantine: {retention: 90d, redact: ["$.card"]}': "quarantine:\n      retention: 90d\n      redact:\n        - $.card\n        - $.status"
  path of an exclusion: {'redact: ["$.card"]': 'redact: ["$.is_test"]'}
  part of an element: {"key: [order_id, position]": "key: [order_id, position]\n    quarantine: {retention: 1d, redact: [\"$.lines[2].sku\"]}"}

GrainViolation:
  grain of another entity: {"grain: customer": "grain: order"}
FanoutRisk:
  join to the children: {"      - summarize:": "      - {via: order_of_customer, prefix: order_}\n      - summarize:"}
  join from an absent entity: {"      - summarize:": "      - {via: tariff_of_line, prefix: t_}\n      - summarize:"}
  summary of a parent: {"    measures: [revenue, paid": "      - {summarize: line_of_order, columns: {n: {agg: sum, expr: total}}}\n    measures: [revenue, paid"}
  summary path from the base down: {"[line_of_order, order_of_customer]": "[order_of_customer, line_of_order]"}
HistoricalFanout:
  no anchor: {", as_of: order_placed_at": ""}
  anchor and current: {"as_of: order_placed_at": "as_of: order_placed_at, reading: current"}
  anchor of text: {"as_of: order_placed_at": "as_of: sku"}
  current without history: {"prefix: order_}": "prefix: order_, reading: current}"}
  historical base: {"    reading: current\n": ""}
  current base without history: {"cost_hint: 2": "reading: current"}
MartMissingTimeDimension:
  no role:
    "  growth:": "  people: {grain: customer, additivity: additive, agg: count, expr: id}\n  growth:"
    "    base: customer": "    base: customer\n    measures: [people]"

SecretPublished:
  flattened: {"details: variant": "details: {type: variant, classification: secret}"}
AudienceWidened:
  mart: {"select: [analyst]}": "select: [analyst, intern]}"}
  rollup: {"keep: [ordered_month, sku]": "keep: [ordered_month, customer_email], grants: {select: [intern]}"}
  greatest value in a rollup:
    "  growth:": "  last_email: {template: line_sum, agg: max, expr: customer_email}\n  growth:"
    "line_count, weekly_revenue]": "line_count, weekly_revenue, last_email]"
    "measures: [revenue]}": "measures: [last_email], grants: {select: [intern]}}"
DanglingExposure:
  metric: {"metrics: [growth]": "metrics: [growht]"}
  mart: {"marts: [customers]": "marts: [customer]"}
ReservedEntityName:
  source: {"  tariff:": "  source: {grain: x, key: [id], source: x, fields: {id: int}}\n  tariff:"}

GuardrailError:
  columns after prefixing: {"prefix: tariff_": "prefix: s", "list_price: float": "ku: float"}
  one prefix twice: {"prefix: tariff_": "prefix: order_"}
  fields that fold: {"details: variant": "details: variant, Details: string"}
  metrics that fold: {"  growth:": "  Revenue: {template: line_sum, expr: amount}\n  growth:"}
  fields that truncate:
    "      position: int": "      position: int\n      this_name_is_longer_than_the_sixty_three_bytes_of_postgresql_one_a: int\n      this_name_is_longer_than_the_sixty_three_bytes_of_postgresql_one_b: int"
  field like a direct value: {"      position: int": "      position: int\n      amount__direct: int"}
  reserved name after prefixing: {"prefix: tariff_": "prefix: metric_", "list_price: float": "time: float"}
  entity like a helper table: {"  tariff:": "  order__reject: {grain: x, key: [id], source: x, fields: {id: int}}\n  tariff:"}
  entity like a mart's model: {"  tariff:": "  mart_lines: {grain: x, key: [id], source: x, fields: {id: int}}\n  tariff:"}
  entity like the calendar: {"  tariff:": "  dim_date: {grain: x, key: [id], source: x, fields: {id: int}}\n  tariff:"}
  rollup like the quality mart: {"  monthly:": "  data_quality:"}
  entity name too long:
    "  tariff:": "  an_entity_name_that_leaves_no_room_for_a_helper_s_suffix: {grain: x, key: [id], source: x, fields: {id: int}}\n  tariff:"
  rule named like a generated one: {"name: sane_shipping": "name: status_in_enum"}
  in_enum without a map: {"[{enum_map: {P: paid, O: open}}]": "[trim]"}
  unknown member in the key: {"key: [order_id]": "key: [order_id, customer_id]", "order.total": "sum(order.total) by order_id"}
  lag of a full entity: {"arrival_lag: 2d": "arrival_lag: 2d\n    materialization: full"}
  incremental current reading: {"cost_hint: 2": "partition_by: [ordered_day]"}
  date role on text: {"date: order_placed_at": "date: sku"}
  zone of a date: {"date: order_placed_at": "date: tariff_since"}
  flattened entity that nothing maps: {"    source: {ref: stg_tariffs}\n": ""}
  two views of one source's freshness:
    "source: customers": "source: shop.orders\n    unmapped: [$._ingested_at]\n    freshness: {warn_after: 1d, error_after: 1w}"
