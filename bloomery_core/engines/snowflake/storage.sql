{% macro quoted(name) %}
  {{ return('"' ~ name | upper | replace('"', '""') ~ '"') }}
{% endmacro %}


{# Lengths and fractions of a second do not count, and a BIGINT is a NUMBER(38,0). #}
{% macro canonical_type(type) %}
  {% set compact = type | lower | replace(', ', ',') | replace('number', 'decimal') %}
  {% set name = compact.partition('(')[0].replace('timestampntz', 'timestamp_ntz') %}
  {% if name == 'decimal' %}
    {{ return(compact | replace('decimal(38,0)', 'bigint')) }}
  {% endif %}
  {{ return({'float': 'double', 'text': 'varchar'}.get(name, name)) }}
{% endmacro %}


{# Unlike the information schema, DESCRIBE needs no running warehouse. Specs write a name that
   is kept in capitals in lower case. #}
{% macro listed_columns(table) %}
  {% set columns = [] %}
  {% for row in run_query('DESCRIBE TABLE ' ~ table.render()) %}
    {% do columns.append((row[0] | lower if row[0] is upper else row[0], row[1], 'NO' if row[3] == 'N' else 'YES')) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{# A loader may have kept small letters in a column's name, or given it a collation.
   Of two names that differ only in case, that in capitals is read, or else neither. #}
{% macro source_rows(table, rows) %}
  {% set listed, values, changed = run_query('DESCRIBE TABLE ' ~ table.render()), {}, [] %}
  {% for row in listed if row[0] == row[0] | upper or row[0] | upper not in listed | map('first') %}
    {% set name, type = row[0], row[1] %}
    {% set column = '"' ~ name | replace('"', '""') ~ '"' %}
    {% set value = 'COLLATE(' ~ column ~ ", '')" if ' COLLATE ' in type else column %}
    {% if name | upper in values %}
      {% do values.update({name | upper: none}) %}
    {% else %}
      {% do values.update({name | upper: value ~ ' AS ' ~ bloomery.quoted(name)}) %}
    {% endif %}
    {% do changed.append(name) if value != bloomery.quoted(name) %}
  {% endfor %}
  {{ return('(SELECT ' ~ values.values() | select | join(', ') ~ ' FROM ' ~ rows ~ ')' if changed else rows) }}
{% endmacro %}


{% macro session_zone() %}
  {{ return(run_query("SHOW PARAMETERS LIKE 'TIMEZONE' IN SESSION")[0][1]) }}
{% endmacro %}


{% macro set_zone(zone) %}
  {% call statement() %}ALTER SESSION SET TIMEZONE = '{{ zone }}'{% endcall %}
{% endmacro %}


{# TRY_CAST takes only text, and a plain cast to text follows the session's formats. #}
{% macro converted(value, type) %}
  {% set any = 'TO_VARIANT(' ~ value ~ ')' %}
  {% set text -%}
    COALESCE(
      TO_CHAR(AS_DATE({{ any }}), 'YYYY-MM-DD'),
      RTRIM(RTRIM(TO_CHAR(AS_TIMESTAMP_NTZ({{ any }}), 'YYYY-MM-DD HH24:MI:SS.FF6'), '0'), '.'),
      CAST({{ value }} AS VARCHAR)
    )
  {%- endset %}
  {{ return(text if bloomery.canonical_type(type) == 'varchar' else 'TRY_CAST(' ~ text ~ ' AS ' ~ type ~ ')') }}
{% endmacro %}


{# ALTER only widens a column, and each step of a longer way would commit by itself. #}
{% macro retype_columns(table, types) %}
  {% set columns, values = [], [] %}
  {% for name, held in bloomery.held_columns(table).items() %}
    {% set column = bloomery.quoted(name) %}
    {% do columns.append(column ~ ' ' ~ types.get(name, held.declared) ~ (' NOT NULL' if held.required else '')) %}
    {% do values.append(bloomery.converted(column, types[name]) if name in types else column) %}
  {% endfor %}
  {% call statement() %}
    CREATE OR REPLACE TABLE {{ table }} ({{ columns | join(', ') }}) COPY GRANTS
    AS SELECT {{ values | join(', ') }} FROM {{ table }}
  {% endcall %}
{% endmacro %}


{# Grants last, so that readers are never locked out. #}
{% macro replace_sql(table, query) %}
  CREATE OR REPLACE TABLE {{ table }} COPY GRANTS AS {{ query }}
{% endmacro %}


{# No future grant shows its rows to others, and neither a blocked build nor Fail-safe keeps them. #}
{% macro checkpoint_sql(table, query) %}
  CREATE OR REPLACE TEMPORARY TABLE {{ table }} AS {{ query }}
{% endmacro %}


{% macro can_list(schema) %}
  {{ return(adapter.check_schema_exists(schema.database, schema.schema)) }}
{% endmacro %}


{# A clustering key needs the list of columns. #}
{% macro replace_in_place(table, query) %}
  {% call statement('main') %}
    CREATE OR REPLACE TABLE {{ table }} (
      {%- for name, column in model.columns.items() %}
      {{ bloomery.quoted(name) }} {{ column.data_type }}{{ ' NOT NULL' if column.constraints }}{{ ',' if not loop.last }}
      {%- endfor %}
    ) {{ bloomery.table_options() }}
    {%- if query %} AS
    {{ bloomery.first_rows(query, model.columns, model.config.meta.get('tombstone')) }}
    {%- endif %}
  {% endcall %}
{% endmacro %}


{% macro text_literal(text) %}
  {{ return("'" ~ text | replace('\\', '\\\\') | replace("'", "''") ~ "'") }}
{% endmacro %}


{% macro table_options() %}
  {% set key = config.get('cluster_by') %}
  {{ return('CLUSTER BY (' ~ key | join(', ') ~ ')' if key else '') }}
{% endmacro %}


{% macro alter_table_options(table) %}
  {% if config.get('cluster_by') %}
    {% call statement() %}ALTER TABLE {{ table }} {{ bloomery.table_options() }}{% endcall %}
  {% endif %}
{% endmacro %}


{% macro grant_usage(schema, roles) %}
  {% for role in roles %}
    {% call statement() %}
      GRANT USAGE ON SCHEMA {{ bloomery.quoted(schema) }} TO ROLE {{ bloomery.role_list([role]) }}
    {% endcall %}
  {% endfor %}
{% endmacro %}


{# Future grants and inherited ones, which are apart for tables and views. A row has the privilege
   second, and the grantee's kind and name fifth and sixth. #}
{% macro schema_readers(witness, location) %}
  {% set schema, readers = witness.render().rpartition('.')[0], [] %}
  {% for kind in ('TABLE', 'VIEW') %}
    {% set grants = bloomery.grants_of_new(kind, witness) | list %}
    {% set owners = grants | selectattr(1, 'eq', 'OWNERSHIP') | map(attribute=5) | list %}
    {% if not owners %}
      {{ return(none) }}
    {% endif %}
    {% set selecting = grants | selectattr(1, 'eq', 'SELECT') | list %}
    {% set builder = selecting and run_query('SELECT CURRENT_ROLE()')[0][0] %}
    {% for row in selecting if row[4] != 'ROLE' or row[5] not in owners + [builder, 'ACCOUNTADMIN', 'SECURITYADMIN', 'SYSADMIN'] %}
      {% set holder = row[4] | replace('_', ' ') ~ ' ' ~ row[5] %}
      {% do readers.append({
        'grantee': row[5] if row[4] == 'ROLE' else holder,
        'fix': 'Run REVOKE SELECT ON FUTURE ' ~ kind ~ 'S IN SCHEMA ' ~ schema ~ ' FROM ' ~ holder
          ~ ', or the same IN DATABASE. An inherited grant takes REVOKE INHERITED SELECT ON ALL ' ~ kind ~ 'S.',
      }) %}
    {% endfor %}
  {% endfor %}
  {{ return(readers) }}
{% endmacro %}


{# A future grant stays on the tables that it has reached. #}
{% macro revoke_from_unnamed(table) %}
  {% for row in run_query('SHOW GRANTS ON ' ~ table) if row[1] == 'SELECT' and row[4] == 'DATABASE_ROLE' %}
    {% call statement() %}REVOKE SELECT ON {{ table }} FROM DATABASE ROLE {{ row[5] }}{% endcall %}
  {% endfor %}
{% endmacro %}
