{% macro quoted(name) %}
  {{ return('`' ~ name | replace('\\', '\\\\') | replace('`', '\\`') ~ '`') }}
{% endmacro %}


{% macro text_literal(text) %}
  {{ return("'" ~ text | replace('\\', '\\\\') | replace("'", "\\'") ~ "'") }}
{% endmacro %}


{% macro own_type_names() %}
  {{ return({
    'varchar': 'string', 'bigint': 'int64', 'double': 'float64', 'boolean': 'bool',
    'decimal': 'numeric', 'bigdecimal': 'bignumeric',
  }) }}
{% endmacro %}


{# BigQuery reports a scale of 0 by leaving it out. #}
{% macro canonical_type(type) %}
  {% set name, opening, rest = (type | lower | replace(', ', ',') | replace('<', '(') | replace('>', ')')).partition('(') %}
  {% set usual = bloomery.own_type_names().items() | selectattr(1, 'eq', name) | map('first') | first | default(name) %}
  {{ return(usual ~ opening ~ (rest[:-1] ~ ',0)' if 'decimal' in usual and rest[:-1].isdigit() else rest)) }}
{% endmacro %}


{# A column's type may have digits, and a cast's may not. #}
{% macro cast_type(type) %}
  {% set name = type.partition('(')[0] %}
  {{ return(type if '<' in type else bloomery.own_type_names().get(name, name) | upper) }}
{% endmacro %}


{% macro in_dataset_of(table, name) %}
  {{ return(bloomery.quoted(table.database) ~ '.' ~ bloomery.quoted(table.schema) ~ '.' ~ name) }}
{% endmacro %}


{# An array is listed as never NULL, and cannot be declared so. #}
{% macro column_listing(table) %}
  SELECT column_name, data_type, IF(STARTS_WITH(data_type, 'ARRAY'), 'YES', is_nullable) AS is_nullable
  FROM {{ bloomery.in_dataset_of(table, 'INFORMATION_SCHEMA.COLUMNS') }}
  WHERE table_name = {{ bloomery.text_literal(table.identifier) }} AND is_hidden = 'NO'
  ORDER BY ordinal_position
{% endmacro %}


{# The listing does not show a collation. #}
{% macro collated_columns(table) %}
  {% set columns = [] %}
  {% for name, type, _ in bloomery.listed_columns(table) %}
    {% do columns.append((name, type.startswith('STRING') and "COLLATE({x}, '')")) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{# The project's default, known by its effect in winter and in summer. #}
{% macro session_zone() %}
  {% set query %}
    SELECT IF(LOGICAL_AND(CAST(instant AS DATETIME) = DATETIME(instant, 'UTC')), 'UTC', 'another')
    FROM UNNEST([TIMESTAMP '2024-01-01 00:00:00+00', TIMESTAMP '2024-07-01 00:00:00+00']) AS instant
  {% endset %}
  {{ return(run_query(query)[0][0]) }}
{% endmacro %}


{# A setting would not outlast its own statement. #}
{% macro set_zone(zone) %}
  {% do run_query("SELECT ERROR('bloomery needs the default_time_zone " ~ zone ~ " for a step whose SQL is not checked')") %}
{% endmacro %}


{# Through text, since a cast between most other types is refused whatever the value. #}
{% macro converted(value, type) %}
  {% set name, text = bloomery.cast_type(type), 'CAST(' ~ value ~ ' AS STRING)' %}
  {% set cast, digits = 'SAFE_CAST(' ~ text ~ ' AS ' ~ name ~ ')', bloomery.canonical_type(type).partition('(')[2][:-1] %}
  {% if name == 'DATE' %}
    {{ return('CAST(SAFE_CAST(' ~ text ~ ' AS DATETIME) AS DATE)') }}
  {% elif name == 'BIGNUMERIC' and digits %}
    {% set precision, scale = digits.split(',') | map('int') %}
    {% set rounded = 'ROUND(' ~ cast ~ ', ' ~ scale ~ ')' %}
    {{ return('IF(ABS(' ~ rounded ~ ") < CAST('1e" ~ (precision - scale) ~ "' AS BIGNUMERIC), " ~ rounded ~ ', NULL)') }}
  {% endif %}
  {{ return(text if name == 'STRING' else cast) }}
{% endmacro %}


{# One statement, since a table takes five changes in ten seconds. #}
{% macro add_columns(table, types) %}
  {% call statement() %}
    ALTER TABLE {{ table }}
    {%- for name, type in types.items() %} ADD COLUMN {{ bloomery.quoted(name) }} {{ type }}{{ ',' if not loop.last }}{% endfor %}
  {% endcall %}
{% endmacro %}


{# BigQuery only widens a column in place, but it replaces a table in one step. #}
{% macro retype_columns(table, types) %}
  {% set finding %}
    SELECT ddl FROM {{ bloomery.in_dataset_of(table, 'INFORMATION_SCHEMA.TABLES') }}
    WHERE table_name = {{ bloomery.text_literal(table.identifier) }}
  {% endset %}
  {% set layout, named = [], [] %}
  {% for line in run_query(finding)[0][0].splitlines() if line.startswith(('PARTITION BY ', 'CLUSTER BY ')) %}
    {% do layout.append(line.rstrip(';')) %}
    {% do named.extend((layout[-1] | lower | replace('`', '') | replace('(', ' ') | replace(')', ' ') | replace(',', ' ')).split()) %}
  {% endfor %}
  {% set is_layout_kept = not named | select('in', types) | list %}
  {% do bloomery.rewrite(table, types, layout | join(' ') if is_layout_kept else '', is_layout_kept) %}
{% endmacro %}


{% macro rewrite(table, types, layout, is_layout_kept) %}
  {% set definitions, values = [], [] %}
  {% for name, held in bloomery.held_columns(table).items() %}
    {% set column = bloomery.quoted(held.name) %}
    {% do definitions.append(column ~ ' ' ~ types.get(name, held.declared) ~ (' NOT NULL' if held.required else '')) %}
    {% do values.append(bloomery.converted(column, types[name]) ~ ' AS ' ~ column if name in types else column) %}
  {% endfor %}
  {% set query = 'SELECT ' ~ values | join(', ') ~ ' FROM ' ~ table ~ ' AS _held' %}
  {% call statement() %}{{ bloomery.replacement(table, definitions, layout, query, is_layout_kept) }}{% endcall %}
{% endmacro %}


{# No table may replace one with other partitions or clustering. Then the two change names, in a job
   that goes on if its client is killed. If it is cancelled instead, see `restore_tables`. #}
{% macro replacement(table, definitions, layout, query, is_layout_kept) %}
  {%- set draft, backup = bloomery.quoted(table.identifier ~ '__dbt_tmp'), bloomery.quoted(table.identifier ~ '__dbt_backup') %}
  {%- if not is_layout_kept %}
  DROP TABLE IF EXISTS {{ bloomery.in_dataset_of(table, draft) }};
  {%- endif %}
  CREATE OR REPLACE TABLE {{ table if is_layout_kept else bloomery.in_dataset_of(table, draft) }} (
    {{ definitions | join(',\n    ') }}
  ) {{ layout }}
  {%- if query %}
  AS {{ query }}
  {%- endif %}
  {%- if not is_layout_kept %}
  ;
  DROP TABLE IF EXISTS {{ bloomery.in_dataset_of(table, backup) }};
  ALTER TABLE {{ table }} RENAME TO {{ backup }};
  ALTER TABLE {{ bloomery.in_dataset_of(table, draft) }} RENAME TO {{ bloomery.quoted(table.identifier) }};
  DROP TABLE {{ bloomery.in_dataset_of(table, backup) }}
  {%- endif %}
{% endmacro %}


{% macro restore_tables(nodes) %}
  {% for node in nodes if node.config.materialized == 'bloomery_upsert' %}
    {% set table = api.Relation.create(node.database, node.schema, node.alias, type='table') %}
    {% set backup = bloomery.left_beside(table, '__dbt_backup') %}
    {% if backup and not load_cached_relation(table) %}
      {% call statement() %}ALTER TABLE {{ backup }} RENAME TO {{ bloomery.quoted(table.identifier) }}{% endcall %}
      {% do adapter.cache_renamed(backup, table) %}
    {% endif %}
  {% endfor %}
{% endmacro %}


{% macro left_beside(table, suffix) %}
  {{ return(load_cached_relation(table.incorporate(path={'identifier': table.identifier ~ suffix}))) }}
{% endmacro %}


{% macro replace_in_place(table, query) %}
  {% set definitions = [] %}
  {% for name, column in model.columns.items() %}
    {% do definitions.append(bloomery.quoted(name) ~ ' ' ~ column.data_type ~ (' NOT NULL' if column.constraints else '')) %}
  {% endfor %}
  {% set rows = query and bloomery.first_rows(query, model.columns, model.config.meta.get('tombstone')) %}
  {% call statement('main') %}
    {{ bloomery.replacement(table, definitions, bloomery.table_options(), rows, bloomery.has_layout(table)) }}
  {% endcall %}
  {% do bloomery.drop_leftovers(table) %}
{% endmacro %}


{% macro alter_table_options(table) %}
  {% do bloomery.rewrite(table, {}, bloomery.table_options(), false) if not bloomery.has_layout(table) %}
  {% do bloomery.drop_leftovers(table) %}
{% endmacro %}


{# No erasure would reach them. #}
{% macro drop_leftovers(table) %}
  {% for suffix in ('__dbt_tmp', '__dbt_backup') %}
    {% do drop_relation_if_exists(bloomery.left_beside(table, suffix)) %}
  {% endfor %}
{% endmacro %}


{# Whether the table has the partitions and clustering of the model's config, or does not exist. #}
{% macro has_layout(table) %}
  {{ return(adapter.is_replaceable(table, adapter.parse_partition_by(config.get('partition_by')), config.get('cluster_by'))) }}
{% endmacro %}


{% macro table_options() %}
  {{ bloomery.partition_by(adapter.parse_partition_by(config.get('partition_by'))) }}
  {{ bloomery.cluster_by(config.get('cluster_by')) }}
{% endmacro %}


{# These two replace dbt's own, which quote no name. #}
{% macro partition_by(partition) -%}
  {% if partition and partition.data_type_should_be_truncated() -%}
    PARTITION BY {{ partition.data_type | upper }}_TRUNC({{ bloomery.quoted(partition.field) }}, {{ partition.granularity | upper }})
  {%- elif partition -%}
    PARTITION BY {{ bloomery.quoted(partition.field) }}
  {%- endif %}
{%- endmacro %}


{% macro cluster_by(columns) -%}
  {% if columns %}CLUSTER BY {{ bloomery.for_each([columns] if columns is string else columns) }}{% endif %}
{%- endmacro %}


{# dbt would put the query of a table with a contract in brackets, where it cannot be recursive. #}
{% macro get_select_subquery(query) %}
  {{ return(query) }}
{% endmacro %}


{% macro privilege_on(privilege, table) %}
  {{ return(bloomery.quoted(privilege) ~ ' ON ' ~ ('VIEW ' if table.is_view else 'TABLE ') ~ table) }}
{% endmacro %}


{% macro role_list(names) %}
  {% set principals = [] %}
  {% for name in names %}
    {% do principals.append(bloomery.text_literal(name)) %}
  {% endfor %}
  {{ return(principals | join(', ')) }}
{% endmacro %}


{% macro kept_description(text) %}
  {{ return(text[:1024]) }}
{% endmacro %}


{% macro location_of(relation) %}
  {{ return(adapter.get_dataset_location(relation)) }}
{% endmacro %}


{# Every dataset has an owner, so a listing without rows hides something. A custom role may read. #}
{% macro schema_readers(witness, location) %}
  {% set project = bloomery.quoted(witness.database) %}
  {% set listing %}
    SELECT privilege_type, grantee, SESSION_USER() AS builder
    FROM {{ project }}.{{ bloomery.quoted('region-' ~ location | lower) }}.INFORMATION_SCHEMA.OBJECT_PRIVILEGES
    WHERE object_name = {{ bloomery.text_literal(witness.schema) }}
  {% endset %}
  {% set administers = ('roles/owner', 'roles/bigquery.dataOwner', 'roles/bigquery.admin', 'roles/bigquery.studioAdmin') %}
  {% set reads_no_rows = ('roles/bigquery.metadataViewer', 'roles/bigquery.user') %}
  {% set grants, readers = run_query(listing) | list, [] %}
  {% set owners = grants | selectattr(0, 'in', administers) | map(attribute=1) | list %}
  {% for role, grantee, builder in grants if role not in reads_no_rows and grantee not in owners %}
    {% set kind, _, name = grantee.partition(':') %}
    {% set revoking %}
      {%- if kind in ('user', 'group', 'serviceAccount', 'domain') -%}
        Run REVOKE {{ bloomery.quoted(role) }} ON SCHEMA {{ project }}.{{ bloomery.quoted(witness.schema) }} FROM {{ bloomery.text_literal(grantee) }}.
      {%- else -%}
        Remove its role {{ role }} from the dataset, under Sharing in the console or with `bq update --source`.
      {%- endif -%}
    {% endset %}
    {% if kind not in ('user', 'serviceAccount') or name | lower != builder | lower %}
      {% do readers.append({'grantee': grantee if name else 'specialGroup:' ~ kind, 'fix': revoking}) %}
    {% endif %}
  {% endfor %}
  {{ return(readers if grants else none) }}
{% endmacro %}


{% macro audience_notice() %}
  {{ return(
    "BigQuery shows a build no roles above the dataset. One such as roles/bigquery.dataViewer on the project reads "
    ~ "every table, whatever its `grants`. List them with `gcloud projects get-ancestors-iam-policy`."
  ) }}
{% endmacro %}
