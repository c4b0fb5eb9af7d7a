{# `data_type` lacks a decimal's digits. This lists every catalog, but not the Hive metastore. #}
{% macro column_listing(table) %}
  SELECT column_name, full_data_type, is_nullable
  FROM system.information_schema.columns
  WHERE table_catalog = {{ bloomery.text_literal(table.database | lower) }}
    AND table_schema = {{ bloomery.text_literal(table.schema | lower) }}
    AND table_name = {{ bloomery.text_literal(table.identifier | lower) }}
  ORDER BY ordinal_position
{% endmacro %}


{% macro collated_columns(table) %}
  {% set columns = [] %}
  {% for name, type, _ in bloomery.listed_columns(table) %}
    {% do columns.append((name, type.lower().startswith('string collate') and 'CAST({x} AS STRING)')) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{% macro held_clustering(table) %}
  {{ return(bloomery.described(table).get('Clustering Information', []) | map('first') | list) }}
{% endmacro %}


{# Delta turns the feature on by itself only as it creates a table. #}
{% macro add_columns(table, types) %}
  {% set columns = [] %}
  {% for name, type in types.items() %}
    {% do columns.append(bloomery.quoted(name) ~ ' ' ~ type) %}
  {% endfor %}
  {% if 'timestamp_ntz' in types.values() | map('lower') %}
    {% call statement() %}ALTER TABLE {{ table }} SET TBLPROPERTIES ('delta.feature.timestampNtz' = 'supported'){% endcall %}
  {% endif %}
  {% call statement() %}ALTER TABLE {{ table }} ADD COLUMNS ({{ columns | join(', ') }}){% endcall %}
{% endmacro %}


{# The new table has the old one's grants, but none of its settings. #}
{% macro retype_columns(table, types) %}
  {% set held, keys = bloomery.held_columns(table), bloomery.held_clustering(table) %}
  {% set options %}
    {% if keys %}CLUSTER BY ({{ bloomery.for_each(keys) }}){% endif %}
    {% if keys | map('lower') | reject('in', (held | list)[:32]) | list %}
      TBLPROPERTIES ('delta.dataSkippingStatsColumns' = '{{ bloomery.for_each(keys, separator=',') }}')
    {% endif %}
  {% endset %}
  {% do bloomery.replace_retyped(table, types, options) %}
  {% do bloomery.require_not_null(table, held.items() | selectattr('1.required') | map('first') | list) %}
{% endmacro %}


{% macro table_options() %}
  USING delta {{ liquid_clustered_cols() }} {{ tblproperties_clause() }}
{% endmacro %}


{% macro alter_table_options(table) %}
  {% set keys = config.get('liquid_clustered_by') or [] %}
  {% if keys | join(', ') != bloomery.for_each(bloomery.held_clustering(table)) %}
    {% if config.get('tblproperties') %}
      {% call statement() %}ALTER TABLE {{ table }} SET {{ tblproperties_clause() }}{% endcall %}
    {% endif %}
    {% call statement() %}ALTER TABLE {{ table }} {{ liquid_clustered_cols() | trim or 'CLUSTER BY NONE' }}{% endcall %}
  {% endif %}
{% endmacro %}


{# A statement takes one principal. #}
{% macro grant_usage(schema, roles) %}
  {% for role in roles %}
    {% call statement() %}GRANT USE SCHEMA ON SCHEMA {{ bloomery.quoted(schema) }} TO {{ bloomery.quoted(role) }}{% endcall %}
  {% endfor %}
{% endmacro %}


{% macro alter_relation_comment_sql(relation, description) %}
  COMMENT ON TABLE {{ relation }} IS {{ bloomery.text_literal(description) }}
{% endmacro %}


{# Tables and views inherit alike. Whoever has MANAGE could grant the rest to themselves. #}
{% macro schema_readers(witness, location) %}
  {% set grants, readers = bloomery.grants_of_new('VIEW', witness) | list, [] %}
  {% set selecting = grants | selectattr(1, 'in', ('SELECT', 'ALL PRIVILEGES', 'ALL_PRIVILEGES')) | list %}
  {% set catalog = bloomery.text_literal(witness.database | lower) %}
  {% set owning %}
    SELECT CURRENT_USER()
    UNION ALL SELECT catalog_owner FROM system.information_schema.catalogs WHERE catalog_name = {{ catalog }}
    UNION ALL SELECT schema_owner FROM system.information_schema.schemata
    WHERE catalog_name = {{ catalog }} AND schema_name = {{ bloomery.text_literal(witness.schema | lower) }}
  {% endset %}
  {% set owners = (selecting and run_query(owning) | list + grants | selectattr(1, 'eq', 'MANAGE') | list) | map('first') | map('lower') | list %}
  {% for row in selecting if row[0] | lower not in owners %}
    {% set above = bloomery.quoted(witness.database) %}
    {% set holder = 'CATALOG ' ~ above if row[2] == 'CATALOG' else 'SCHEMA ' ~ above ~ '.' ~ bloomery.quoted(witness.schema) %}
    {% do readers.append({
      'grantee': row[0],
      'fix': 'Run REVOKE ' ~ row[1] | replace('_', ' ') ~ ' ON ' ~ holder ~ ' FROM ' ~ bloomery.quoted(row[0]) ~ '.',
    }) %}
  {% endfor %}
  {{ return(readers) }}
{% endmacro %}
