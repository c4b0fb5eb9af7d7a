{% macro column_listing(table) %}
  {# A dbt source may be a call, such as read_csv(...). #}
  {% set selected = 'SELECT * FROM ' if table.render().rstrip().endswith(')') else '' %}
  SELECT column_name, column_type, "null" FROM (DESCRIBE {{ selected }}{{ table.render() }})
{% endmacro %}


{# No catalog has the collations of a view. Each of them puts the Kelvin sign before an l. #}
{% macro source_columns(table) %}
  {% set listing %}
    SELECT column_name, IF(is_collated, 'collated', column_type), "null" FROM ({{ bloomery.column_listing(table) }})
    POSITIONAL JOIN (
      SELECT UNNEST([UNPACK(COALESCE(CAST(FIRST(COLUMNS(*)) AS TEXT), CHR(8490)) < 'l')]) AS is_collated
      FROM {{ table.render() }} WHERE FALSE
    )
  {% endset %}
  {{ return(run_query(listing)) }}
{% endmacro %}


{# A decimal with no whole digit is printed in a way of its own. #}
{% macro source_type(type) %}
  {% set digits, _, places = type[8:-1].partition(',') %}
  {{ return('fraction' if type.startswith('DECIMAL(') and digits == places else bloomery.canonical_type(type)) }}
{% endmacro %}


{% macro collated_columns(table) %}
  {% set columns = [] %}
  {% for name, type, _ in bloomery.source_columns(table) %}
    {% do columns.append((name, type == 'collated' and 'DECODE(ENCODE({x}))')) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{% macro session_zone() %}
  {{ return(run_query("SELECT CURRENT_SETTING('TimeZone')")[0][0]) }}
{% endmacro %}


{% macro takes_standard_comments() %}
  {{ return(true) }}
{% endmacro %}


{# Another kind of catalog may name its files for the table, and an index forbids a rename. #}
{% macro can_take_over(table) %}
  {% set finding %}
    SELECT 1 FROM duckdb_tables() JOIN duckdb_databases() USING (database_name)
    WHERE type = 'duckdb' AND index_count = 0
      AND database_name = '{{ table.database | replace("'", "''") }}'
      AND schema_name = '{{ table.schema | replace("'", "''") }}'
      AND table_name = '{{ table.identifier | replace("'", "''") }}'
  {% endset %}
  {{ return(run_query(finding) | list | length > 0) }}
{% endmacro %}
