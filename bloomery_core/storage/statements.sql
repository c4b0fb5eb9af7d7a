{# The statements in which engines differ. A macro of the same name in `engines/<name>/storage.sql`
   replaces the one here. #}


{% macro quoted(name) %}
  {{ return('"' ~ name | replace('"', '""') ~ '"') }}
{% endmacro %}


{# The name that the engine keeps for a column. #}
{% macro kept_name(name) %}
  {{ return(name) }}
{% endmacro %}


{# Alike for two names of one column. #}
{% macro folded(name) %}
  {{ return(name | lower) }}
{% endmacro %}


{# Alike for two names of one type. #}
{% macro canonical_type(type) %}
  {% set compact = type | lower | replace(' without time zone', '') | replace(', ', ',') %}
  {{ return(compact | replace('text', 'varchar') | replace('numeric', 'decimal')) }}
{% endmacro %}


{# The name by which a source column of this type finds its shortcuts. #}
{% macro source_type(type) %}
  {{ return(bloomery.canonical_type(type)) }}
{% endmacro %}


{# A query for each column's name, its whole type, and 'NO' if it cannot be NULL. #}
{% macro column_listing(table) %}
  SELECT column_name, data_type, is_nullable
  FROM {{ bloomery.quoted(table.database) }}.information_schema.columns
  WHERE table_schema = '{{ table.schema | lower | replace("'", "''") }}'
    AND table_name = '{{ table.identifier | lower | replace("'", "''") }}'
  ORDER BY ordinal_position
{% endmacro %}


{# The rows of that query. #}
{% macro listed_columns(table) %}
  {{ return(run_query(bloomery.column_listing(table))) }}
{% endmacro %}


{# The same of a source. Text that has a collation must not pass for plain text, since 'a' may
   equal 'A' there. Where the listing would not show that, its type is 'collated'. #}
{% macro source_columns(table) %}
  {{ return(bloomery.listed_columns(table)) }}
{% endmacro %}


{# For a FROM clause: a source, with columns that `quoted` can name. `rows` stands for the table. #}
{% macro source_rows(table, rows) %}
  {{ return(rows) }}
{% endmacro %}


{# A row for each of a source's columns: its name, and any SQL that takes its collation off `{x}`. #}
{% macro collated_columns(table) %}
  {{ return([]) }}
{% endmacro %}


{# NULL where the value does not convert. A cast that fails would print it. #}
{% macro converted(value, type) %}
  {{ return('TRY_CAST(' ~ value ~ ' AS ' ~ type ~ ')') }}
{% endmacro %}


{# A column's type as a cast takes it. #}
{% macro cast_type(type) %}
  {{ return(type) }}
{% endmacro %}


{% macro add_columns(table, types) %}
  {% for name, type in types.items() %}
    {% call statement() %}ALTER TABLE {{ table }} ADD COLUMN {{ bloomery.quoted(name) }} {{ type }}{% endcall %}
  {% endfor %}
{% endmacro %}


{% macro retype_columns(table, types) %}
  {% for name, type in types.items() %}
    {% set column = bloomery.quoted(name) %}
    {% call statement() %}
      ALTER TABLE {{ table }} ALTER COLUMN {{ column }} TYPE {{ type }} USING {{ bloomery.converted(column, type) }}
    {% endcall %}
  {% endfor %}
{% endmacro %}


{% macro replace_sql(table, query) %}
  CREATE OR REPLACE TABLE {{ table }} AS {{ query }}
{% endmacro %}


{# Stores a CTE's rows, which only this session reads, until the build drops them. #}
{% macro checkpoint_sql(table, query) %}
  {{ return(bloomery.replace_sql(table, query)) }}
{% endmacro %}


{# Whether one call may hold several COMMENT ON, whose text needs only its quotes doubled. #}
{% macro takes_standard_comments() %}
  {{ return(false) }}
{% endmacro %}


{# On dbt, for `replaces_in_place`. With no query, the model's table is left empty. #}
{% macro replace_in_place(table, query) %}
  {% call statement('main') %}{{ bloomery.replace_in_place_sql(table, query) }}{% endcall %}
  {% do bloomery.require_not_null(table, model.columns.values() | selectattr('constraints') | map(attribute='name') | list) %}
{% endmacro %}


{# On dbt: whether one statement writes the model's draft, comments on it and puts it in place. #}
{% macro swaps_at_once() %}
  {{ return(false) }}
{% endmacro %}


{# As a dbt build starts, puts back the tables of these nodes that a kill left under other names. #}
{% macro restore_tables(nodes) %}{% endmacro %}


{% macro text_literal(text) %}
  {{ return("'" ~ text | replace("'", "''") ~ "'") }}
{% endmacro %}


{# As much of a column's description as the engine takes. #}
{% macro kept_description(text) %}
  {{ return(text) }}
{% endmacro %}


{# What follows GRANT or REVOKE. #}
{% macro privilege_on(privilege, table) %}
  {{ return(privilege ~ ' ON ' ~ table) }}
{% endmacro %}


{# Whether this session may use the engine's `session_functions`. #}
{% macro can_define_functions() %}
  {{ return(true) }}
{% endmacro %}


{% macro session_zone() %}
  {{ return(run_query('SELECT CURRENT_TIMEZONE()')[0][0]) }}
{% endmacro %}


{% macro set_zone(zone) %}
  {% call statement() %}SET TIME ZONE '{{ zone }}'{% endcall %}
{% endmacro %}


{# Gives dbt's connection the settings that generated SQL needs. #}
{% macro start_session() %}{% endmacro %}


{# Whether dbt's macro can list this schema, which may not exist. #}
{% macro can_list(schema) %}
  {{ return(true) }}
{% endmacro %}


{# What follows the columns when dbt creates a table, from the model's config. #}
{% macro table_options() %}{% endmacro %}


{# Gives a table that dbt keeps the partitions and clustering of the model's config. #}
{% macro alter_table_options(table) %}{% endmacro %}


{# Gives a table these partitions from its next write on. #}
{% macro set_partitions(table, partitions) %}{% endmacro %}


{# Whether renaming this table would give what a copy of it gives. #}
{% macro can_take_over(table) %}
  {{ return(false) }}
{% endmacro %}


{% macro not_null_sql(table, columns) -%}
  {% for name in columns %}
  ALTER TABLE {{ table }} ALTER COLUMN {{ bloomery.quoted(name) }} SET NOT NULL{{ ';' if not loop.last }}
  {%- endfor %}
{%- endmacro %}


{# For a view that shows a table to no one but the table's own readers. #}
{% macro view_options() %}{% endmacro %}


{% macro create_index(table, columns) %}{% endmacro %}


{# Until the transaction ends, others who ask for the lock `name` wait. #}
{% macro take_lock(name) %}{% endmacro %}


{# Until the transaction ends, other writers of the table wait. #}
{% macro lock_table(table) %}{% endmacro %}


{# Lets the roles reach the tables of a schema that they may select from. #}
{% macro grant_usage(schema, roles) %}{% endmacro %}
