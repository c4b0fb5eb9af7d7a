{# dbt-duckdb spends five statements on putting a draft in its table's place. For generated models,
   these macros replace its own, and leave the swap to the statement that writes the draft. #}


{# Only inside a transaction, since the old table is dropped before the new one has its name. #}
{% macro swaps_at_once() %}
  {{ return(
    flags.WHICH != 'clone' and model.resource_type == 'model' and model.language == 'sql'
    and model.config.materialized == 'table' and dbt.drop_relation_for_rebuild is defined
    and adapter.catalog_supports_rename(this) and adapter.catalog_supports_transactions(this)
    and not adapter.disable_transactions() and not adapter.is_ducklake(this)
  ) }}
{% endmacro %}


{# dbt-duckdb itself must replace a table that a foreign key may refer to. #}
{% macro can_swap_out(table) %}
  {{ return(bloomery.swaps_at_once() and not dbt.may_be_foreign_key_target(table)) }}
{% endmacro %}


{# Told yes, dbt-duckdb asks `create_table_as` for the table itself, and renames nothing. #}
{% macro has_foreign_key_constraints(relation=none) %}
  {{ return(bloomery.can_swap_out(relation) or dbt.has_foreign_key_constraints(relation)) }}
{% endmacro %}


{# The old table stays until the swap, since the query may read it. #}
{% macro drop_relation_for_rebuild(relation) %}
  {{ return([] if relation.is_table and bloomery.can_swap_out(relation) else dbt.drop_relation_for_rebuild(relation)) }}
{% endmacro %}


{# dbt-duckdb drops a backup whether or not it has made one. #}
{% macro drop_relation_if_exists(relation) %}
  {% set is_missing = relation and bloomery.swaps_at_once() and not load_cached_relation(relation) %}
  {% do dbt.drop_relation_if_exists(relation) if not is_missing %}
{% endmacro %}
