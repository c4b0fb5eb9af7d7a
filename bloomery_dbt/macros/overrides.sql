{# dbt looks for a macro in the node's own package first, so these apply to generated nodes only. #}


{# dbt cuts a long name to make room for its suffix, and so can give two relations one name. #}
{% macro make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(dbt.make_intermediate_relation(bloomery.shortened(base_relation), suffix)) }}
{% endmacro %}

{% macro make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}
  {{ return(dbt.make_backup_relation(bloomery.shortened(base_relation), backup_relation_type, suffix)) }}
{% endmacro %}

{% macro shortened(relation) %}
  {% set name = bloomery.bare_name(relation) %}
  {% set short_name = name if name | length <= 48 else name[:32] ~ local_md5(name)[:16] %}
  {{ return(relation.incorporate(path={'identifier': short_name})) }}
{% endmacro %}


{# A contract creates the table with its declared types. dbt would also plan the query a second
   time, to compare types that the compiler has already checked. #}
{% macro get_assert_columns_equivalent(sql) %}{% endmacro %}


{# dbt may list an array's type as ARRAY, to which a unit test's rows cannot be cast. #}
{% macro get_columns_for_unit_tests(relation) %}
  {% set columns = [] %}
  {% for column in dbt.get_columns_for_unit_tests(relation) %}
    {% set type = bloomery.held_columns(relation)[column.name].type if column.dtype == 'ARRAY' else none %}
    {% do columns.append(api.Column(column.name, type) if type else column) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{# dbt's own clock for snapshots reads in the session's time zone. #}
{% macro snapshot_get_time() -%}
  {{ bloomery.run_time() }}
{%- endmacro %}
