{# A cast would round such a time to microseconds, perhaps into the next day. Its text is cut. #}
{% macro source_type(type) %}
  {% set name = bloomery.canonical_type(type) %}
  {{ return('finer ' ~ name if name.startswith('timestamp(') and name[10:].partition(')')[0] | int > 6 else name) }}
{% endmacro %}


{# Iceberg only widens a column in place, but it replaces a table in one step. #}
{% macro retype_columns(table, types) %}
  {% set values = [] %}
  {% for name in bloomery.held_columns(table) %}
    {% set column = bloomery.quoted(name) %}
    {% do values.append('CAST(' ~ column ~ ' AS ' ~ types[name] ~ ') AS ' ~ column if name in types else column) %}
  {% endfor %}
  {% set options = run_query('SHOW CREATE TABLE ' ~ table)[0][0].rpartition('\nWITH (')[2] %}
  {% call statement() %}
    CREATE OR REPLACE TABLE {{ table }} WITH ({{ options }} AS SELECT {{ values | join(', ') }} FROM {{ table }}
  {% endcall %}
{% endmacro %}


{% macro table_options() %}
  {{ return(properties()) }}
{% endmacro %}


{% macro alter_table_options(table) %}
  {% set stated = config.get('properties') or {} %}
  {% call statement() %}
    ALTER TABLE {{ table }} SET PROPERTIES
      partitioning = {{ stated.get('partitioning', 'ARRAY[]') }}, sorted_by = {{ stated.get('sorted_by', 'ARRAY[]') }}
  {% endcall %}
{% endmacro %}
