models:
  - name: sale
    columns:
      - {name: id, data_tests: [unique, not_null]}
      - {name: _source_row_id, data_tests: [unique, not_null]}
