spec_version: 1
entities:
  sale:
    grain: a sale
    key: [id]
    source: sales
    fields:
      id: int
      customer_id: int
      product_id: int
      shop_id: int
      sold_at: timestamp
      status: string
      quantity: int
      amount: decimal(12,2)
  customer:
    grain: a customer
    key: [id]
    source: customers
    fields: {id: int, name: string, country: string, joined_on: date}
  product:
    grain: a product
    key: [id]
    source: products
    fields: {id: int, name: string, category: string, price: "decimal(12,2)"}
  shop:
    grain: a shop
    key: [id]
    source: shops
    fields: {id: int, name: string, city: string}
relationships:
  - {name: buyer, from: sale, to: customer, via: {customer_id: id}, cardinality: many_to_one}
  - {name: item, from: sale, to: product, via: {product_id: id}, cardinality: many_to_one}
  - {name: place, from: sale, to: shop, via: {shop_id: id}, cardinality: many_to_one}
---
marts_version: 1
marts:
  sales:
    base: sale
    materialization: full
    flatten:
      - {via: buyer, prefix: customer_}
      - {via: item, prefix: product_}
      - {via: place, prefix: shop_}
      - {date: sold_at, role: sold}
