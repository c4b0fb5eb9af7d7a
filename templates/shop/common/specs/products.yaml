# yaml-language-server: $schema=../.schemas/entity_model.json
spec_version: 1
entities:
  product:
    description: Something that the shop sells.
    grain: one row per product
    key: [sku]
    source: {ref: shop_products}
    # A field with nothing but a type reads the source column of its own name.
    fields:
      sku: string
      name: string
      category: string
