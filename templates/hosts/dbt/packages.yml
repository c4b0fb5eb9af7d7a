packages:
  # Generated from specs/ at the start of each dbt command.
  - local: .bloomery/dbt
