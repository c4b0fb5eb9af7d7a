{% macro kept_name(name) %}
  {{ return(name[:63]) }}
{% endmacro %}


{% macro folded(name) %}
  {{ return(bloomery.kept_name(name)) }}
{% endmacro %}


{% macro regclass(table) -%}
  '{{ table.render() | replace("'", "''") }}'::regclass
{%- endmacro %}


{% macro column_listing(table, type='FORMAT_TYPE(atttypid, atttypmod)') %}
  SELECT attname, {{ type }}, CASE WHEN attnotnull THEN 'NO' ELSE 'YES' END
  FROM pg_attribute
  WHERE attrelid = {{ bloomery.regclass(table) }} AND attnum > 0 AND NOT attisdropped
  ORDER BY attnum
{% endmacro %}


{% macro source_columns(table) %}
  {% set type -%}
    CASE WHEN attcollation IN (0, '"default"'::regcollation) THEN FORMAT_TYPE(atttypid, atttypmod) ELSE 'collated' END
  {%- endset %}
  {{ return(run_query(bloomery.column_listing(table, type))) }}
{% endmacro %}


{# CITEXT ignores case under any collation. A domain over it has the same `typsend`. #}
{% macro collated_columns(table) %}
  {% set sql -%}
    CASE
      WHEN atttypid IN (SELECT oid FROM pg_type WHERE typsend::text LIKE '%citextsend')
      THEN 'CAST({x} AS TEXT) COLLATE "default"'
      WHEN attcollation NOT IN (0, '"default"'::regcollation) THEN '{x} COLLATE "default"'
    END
  {%- endset %}
  {{ return(run_query(bloomery.column_listing(table, sql))) }}
{% endmacro %}


{% macro session_zone() %}
  {{ return(run_query("SELECT CURRENT_SETTING('TimeZone')")[0][0]) }}
{% endmacro %}


{# PostgreSQL can tell only of text whether it converts. To it, `1.00` is no integer. #}
{% macro converted(value, type) %}
  {% set text = 'CAST(' ~ value ~ ' AS TEXT)' %}
  {% if bloomery.canonical_type(type) == 'varchar' %}
    {{ return(text) }}
  {% elif type | lower == 'bigint' %}
    {% set text = "REGEXP_REPLACE(" ~ text ~ ", '[.]0+$', '')" %}
  {% endif %}
  {{ return("CASE WHEN PG_INPUT_IS_VALID(" ~ text ~ ", '" ~ type ~ "') THEN CAST(" ~ text ~ " AS " ~ type ~ ") END") }}
{% endmacro %}


{# A view pins the type of what it reads. It goes with the old column, and its host creates it anew. #}
{% macro retype_columns(table, types) %}
  {% for name, type in types.items() %}
    {% set column = bloomery.quoted(name) %}
    {% call statement() %}
      ALTER TABLE {{ table }} ADD COLUMN _bloomery_retyped {{ type }};
      UPDATE {{ table }} SET _bloomery_retyped = {{ bloomery.converted(column, type) }};
      ALTER TABLE {{ table }} DROP COLUMN {{ column }} CASCADE;
      ALTER TABLE {{ table }} RENAME COLUMN _bloomery_retyped TO {{ column }}
    {% endcall %}
  {% endfor %}
{% endmacro %}


{% macro replace_sql(table, query) %}
  DROP TABLE IF EXISTS {{ table }} CASCADE;
  CREATE TABLE {{ table }} AS {{ query }}
{% endmacro %}


{# It has no name of ours, since the table that this one replaces would still hold that name. #}
{% macro create_index(table, columns) %}
  {% set finding %}
    SELECT 1 FROM pg_index
    WHERE indrelid = {{ bloomery.regclass(table) }} AND CAST(ARRAY['{{ columns | join("', '") }}'] AS NAME[]) = ARRAY(
      SELECT attname FROM pg_attribute WHERE attrelid = indexrelid ORDER BY attnum
    )
  {% endset %}
  {% if not run_query(finding) | list %}
    {% call statement() %}CREATE INDEX ON {{ table }} ({{ bloomery.for_each(columns) }}){% endcall %}
  {% endif %}
{% endmacro %}


{% macro can_define_functions() %}
  {{ return(run_query(
    "SELECT HAS_DATABASE_PRIVILEGE(CURRENT_DATABASE(), 'TEMP') AND CURRENT_SETTING('transaction_read_only') = 'off'"
  )[0][0]) }}
{% endmacro %}


{% macro take_lock(name) %}
  {% call statement() %}SELECT PG_ADVISORY_XACT_LOCK(HASHTEXT('bloomery {{ name }}')){% endcall %}
{% endmacro %}


{# Readers go on. A second writer would have inserted the same keys. #}
{% macro lock_table(table) %}
  {% call statement() %}LOCK TABLE {{ table }} IN SHARE ROW EXCLUSIVE MODE{% endcall %}
{% endmacro %}


{# Two threads that grant on one schema at once would conflict. #}
{% macro grant_usage(schema, roles) %}
  {% do bloomery.take_lock('grants') %}
  {% call statement() %}
    GRANT USAGE ON SCHEMA {{ bloomery.quoted(schema) }} TO {{ bloomery.role_list(roles) }}
  {% endcall %}
{% endmacro %}


{% macro takes_standard_comments() %}
  {{ return(true) }}
{% endmacro %}


{# A view of the table would follow it. The lock keeps one from being made meanwhile. #}
{% macro can_take_over(table) %}
  {% call statement() %}LOCK TABLE {{ table }}{% endcall %}
  {% set obstacles %}
    SELECT 1 FROM pg_depend WHERE refobjid = {{ bloomery.regclass(table) }} AND deptype <> 'i'
    UNION ALL
    SELECT 1 FROM pg_class WHERE oid = {{ bloomery.regclass(table) }} AND relpersistence <> 'p'
    UNION ALL
    SELECT 1 FROM pg_attribute JOIN pg_collation ON pg_collation.oid = attcollation
    WHERE attrelid = {{ bloomery.regclass(table) }} AND collname <> 'default'
  {% endset %}
  {{ return(not run_query(obstacles) | list) }}
{% endmacro %}


{# One statement checks them all in one scan. #}
{% macro not_null_sql(table, columns) -%}
  ALTER TABLE {{ table }} {{ bloomery.for_each(columns, 'ALTER COLUMN {0} SET NOT NULL') }}
{%- endmacro %}


{% macro view_options() %}WITH (security_invoker = true){% endmacro %}
