models:
  - {name: region, columns: [{name: region_key, data_tests: [unique, not_null]}]}
  - {name: nation, columns: [{name: nation_key, data_tests: [unique, not_null]}]}
  - {name: supplier, columns: [{name: supplier_key, data_tests: [unique, not_null]}]}
  - {name: customer, columns: [{name: customer_key, data_tests: [unique, not_null]}]}
  - {name: part, columns: [{name: part_key, data_tests: [unique, not_null]}]}
  - {name: orders, columns: [{name: order_key, data_tests: [unique, not_null]}]}
  - name: line_item
    columns:
      - {name: order_key, data_tests: [not_null]}
      - {name: line_number, data_tests: [not_null]}
      - {name: "(order_key, line_number)", data_tests: [unique]}
