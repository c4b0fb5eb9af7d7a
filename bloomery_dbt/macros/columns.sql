{# Comparing a table's columns with the model's, and bringing them into line. #}


{% macro declared_types() %}
  {% set types = {} %}
  {% for name, column in model.columns.items() %}
    {% do types.update({name: column.data_type}) %}
  {% endfor %}
  {{ return(types) }}
{% endmacro %}


{# dbt's own listing leaves out NOT NULL, and on PostgreSQL the type of an array's elements. #}
{% macro held_columns(relation) %}
  {% set listing %}
    {% if adapter.type() == 'duckdb' %}
      SELECT column_name, column_type, "null" FROM (DESCRIBE {{ relation.render() }})
    {% elif adapter.type() == 'postgres' %}
      SELECT attname, FORMAT_TYPE(atttypid, atttypmod), CASE WHEN attnotnull THEN 'NO' ELSE 'YES' END
      FROM pg_attribute
      WHERE attrelid = '{{ relation.include(database=false).render() }}'::regclass AND attnum > 0 AND NOT attisdropped
      ORDER BY attnum
    {% else %}
      SELECT column_name, data_type, is_nullable
      FROM {{ relation.information_schema('columns') }}
      WHERE table_schema = '{{ relation.schema | lower }}' AND table_name = '{{ relation.identifier | lower }}'
      ORDER BY ordinal_position
    {% endif %}
  {% endset %}
  {% set held = {} %}
  {% for name, type, is_nullable in run_query(listing) %}
    {% set column = {'type': bloomery.canonical_type(type), 'required': is_nullable == 'NO'} %}
    {% do held.update({bloomery.folded(name): column}) %}
  {% endfor %}
  {{ return(held) }}
{% endmacro %}


{# PostgreSQL cuts a long name. The other engines ignore its case, even in quotes. #}
{% macro folded(name) %}
  {{ return(name[:63] if adapter.type() == 'postgres' else name | lower) }}
{% endmacro %}


{# Engines report some types under another name than the one they were given. #}
{% macro canonical_type(type) %}
  {% set compact = type | lower | replace(' without time zone', '') | replace(', ', ',') %}
  {{ return(compact | replace('text', 'varchar') | replace('numeric', 'decimal')) }}
{% endmacro %}


{% macro has_declared_columns(relation) %}
  {% set declared = [] %}
  {% for name, column in model.columns.items() %}
    {% set type, required = bloomery.canonical_type(column.data_type), column.constraints | length > 0 %}
    {% do declared.append((bloomery.folded(name), {'type': type, 'required': required})) %}
  {% endfor %}
  {{ return(declared == bloomery.held_columns(relation).items() | list) }}
{% endmacro %}


{# Adds and retypes columns in place. One that the specs no longer name keeps its values. #}
{% macro align_columns(relation) %}
  {% set held, retyped = bloomery.held_columns(relation), {} %}
  {% for name, type in bloomery.declared_types().items() %}
    {% set found = held.get(bloomery.folded(name)) %}
    {% if not found %}
      {% call statement() %}ALTER TABLE {{ relation }} ADD COLUMN {{ adapter.quote(name) }} {{ type }}{% endcall %}
    {% elif found.type != bloomery.canonical_type(type) %}
      {% do bloomery.require_lossless(relation, name, found.type, type) %}
      {% do retyped.update({bloomery.folded(name): type}) %}
    {% endif %}
  {% endfor %}
  {% if retyped %}
    {% do bloomery.retype_columns(relation, retyped) %}
  {% endif %}
{% endmacro %}


{% macro require_lossless(relation, name, old_type, new_type) %}
  {% set column = adapter.quote(name) %}
  {% set cast = 'CAST' if adapter.type() == 'postgres' else 'TRY_CAST' %}
  {% set round_trip %}{{ cast }}({{ cast }}({{ column }} AS {{ new_type }}) AS {{ old_type }}){% endset %}
  {% if adapter.type() == 'postgres' and old_type == 'varchar' %}
    {# The engine's own error would print the value. #}
    {% set round_trip %}CASE WHEN PG_INPUT_IS_VALID({{ column }}, '{{ new_type }}') THEN {{ round_trip }} END{% endset %}
  {% endif %}
  {% set counting %}
    SELECT COUNT(*) FROM {{ relation }} WHERE {{ round_trip }} IS DISTINCT FROM {{ column }}
  {% endset %}
  {% set altered = run_query(counting)[0][0] %}
  {% if altered %}
    {% set can_rebuild = model.resource_type == 'model' and model.config.full_refresh is not false %}
    {% do exceptions.raise_compiler_error(
      "Changing " ~ name ~ " from " ~ old_type ~ " to " ~ bloomery.canonical_type(new_type) ~ " would alter " ~ altered
      ~ " value(s) stored in " ~ relation ~ ". Keep the type, or give the field a new name"
      ~ (", or rebuild from the source with `dbt run --full-refresh --select " ~ model.fqn[1] ~ "`" if can_rebuild else "")
      ~ "."
    ) %}
  {% endif %}
{% endmacro %}


{% macro retype_columns(relation, types) %}
  {% if adapter.type() == 'trino' %}
    {# Iceberg only widens a column in place, but it replaces a table in one step. #}
    {% set values = [] %}
    {% for name in bloomery.held_columns(relation) %}
      {% set column = adapter.quote(name) %}
      {% do values.append('CAST(' ~ column ~ ' AS ' ~ types[name] ~ ') AS ' ~ column if name in types else column) %}
    {% endfor %}
    {% call statement() %}
      CREATE OR REPLACE TABLE {{ relation }} {{ properties() }} AS SELECT {{ values | join(', ') }} FROM {{ relation }}
    {% endcall %}
  {% else %}
    {% for name, type in types.items() %}
      {% call statement() %}
        ALTER TABLE {{ relation }} ALTER COLUMN {{ adapter.quote(name) }}
        TYPE {{ type }} USING CAST({{ adapter.quote(name) }} AS {{ type }})
      {% endcall %}
    {% endfor %}
  {% endif %}
{% endmacro %}


{# A pre-hook. Left alone, dbt would round new values to a column's old type. #}
{% macro prepare_snapshot() %}
  {% if execute and bloomery.keeps_table() %}
    {% do bloomery.align_columns(this) %}
    {% if adapter.type() == 'trino' %}
      {# Trino has no temporary tables, so a killed run leaves dbt's staging table behind. #}
      {% do drop_relation_if_exists(load_cached_relation(make_temp_relation(this))) %}
    {% endif %}
  {% endif %}
{% endmacro %}
