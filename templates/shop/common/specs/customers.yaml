# yaml-language-server: $schema=../.schemas/entity_model.json
spec_version: 1
entities:
  customer:
    description: Someone who buys from the shop, with each change to their record.
    grain: one row per customer
    key: [customer_id]
    source: {ref: crm_customers}
    # The CRM sends a row for each change. Each becomes a version, with valid_from and valid_to.
    scd: type2
    history: {changed_at: changed_at}
    fields:
      customer_id: int
      name: {type: string, classification: pii}
      email:
        type: string
        classification: pii
        transform: [trim, lower]
        # A flagged row stays, and names the rule in _quality_flags.
        quality: [{rule: pattern, regex: "^[^@ ]+@[^@ ]+$", on_fail: flag}]
      segment:
        type: string
        description: Trade customers are gardeners and florists.
        assert: {enum: [retail, trade]}
      country: string
      changed_at: timestamp
