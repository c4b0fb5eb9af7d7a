{# There is no information schema, and nothing says which columns may be NULL. #}
{% macro listed_columns(table) %}
  {% set listed = [] %}
  {% for name, type in bloomery.described(table)[''] %}
    {% do listed.append((name, type, 'YES')) %}
  {% endfor %}
  {{ return(listed) }}
{% endmacro %}


{# DESCRIBE has one form for partitions by plain columns, and another where there is a transform. #}
{% macro held_partitions(table) %}
  {% set sections, partitions = bloomery.described(table), [] %}
  {% for name, _ in sections.get('Partition Information', []) %}
    {% do partitions.append(bloomery.quoted(name)) %}
  {% endfor %}
  {% for _, field in sections.get('Partitioning', []) %}
    {% set transform, _, name = field.replace('`', '').rstrip(')').rpartition('(') %}
    {% set is_ours = transform in ('hours', 'days', 'months', 'years') %}
    {% do partitions.append(transform ~ '(' ~ bloomery.quoted(name) ~ ')' if is_ours else field if transform else bloomery.quoted(name)) %}
  {% endfor %}
  {{ return(partitions) }}
{% endmacro %}


{% macro set_partitions(table, partitions) %}
  {% set held = bloomery.held_partitions(table) %}
  {% for field in held if field not in partitions %}
    {% call statement() %}ALTER TABLE {{ table }} DROP PARTITION FIELD {{ field }}{% endcall %}
  {% endfor %}
  {% for field in partitions if field not in held %}
    {% call statement() %}ALTER TABLE {{ table }} ADD PARTITION FIELD {{ field }}{% endcall %}
  {% endfor %}
{% endmacro %}


{% macro retype_columns(table, types) %}
  {% set partitions = bloomery.held_partitions(table) %}
  {% set options = 'PARTITIONED BY (' ~ partitions | join(', ') ~ ')' if partitions else '' %}
  {% do bloomery.replace_retyped(table, types, options) %}
{% endmacro %}


{# Later writes and compaction keep this order. #}
{% macro create_index(table, columns) %}
  {% call statement() %}ALTER TABLE {{ table }} WRITE ORDERED BY {{ bloomery.for_each(columns) }}{% endcall %}
{% endmacro %}


{% macro table_options() %}
  {% do bloomery.drop_unlisted_view() %}
  {{ file_format_clause() }} {{ partition_cols('PARTITIONED BY') }} {{ tblproperties_clause() }} {{ bloomery.comment_clause() }}
{% endmacro %}


{% macro alter_table_options(table) %}
  {% do bloomery.set_partitions(table, config.get('partition_by') or []) %}
  {% if model.description %}
    {% call statement() %}COMMENT ON TABLE {{ table }} IS {{ bloomery.text_literal(model.description) }}{% endcall %}
  {% endif %}
{% endmacro %}


{# dbt-spark switches ANSI mode off as it connects, and with `method: session` before each statement. #}
{% macro start_session() %}
  {% set credentials = adapter.config.credentials %}
  {% if credentials.method == 'session' %}
    {% do credentials.server_side_parameters.update({'spark.sql.ansi.enabled': 'true'}) %}
  {% else %}
    {% call statement() %}SET spark.sql.ansi.enabled = true{% endcall %}
  {% endif %}
{% endmacro %}


{# The hosts' threads share one session, so a change would reach the other models. #}
{% macro set_zone(zone) %}
  {% do run_query("SELECT RAISE_ERROR('bloomery needs the setting spark.sql.session.timeZone=" ~ zone ~ " for a step whose SQL is not checked')") %}
{% endmacro %}


{# dbt-spark lists no view of an Iceberg catalog, so it would not drop one that becomes a table. #}
{% macro drop_unlisted_view() %}
  {% if not load_cached_relation(this) %}
    {% call statement() %}DROP VIEW IF EXISTS {{ this }}{% endcall %}
  {% endif %}
{% endmacro %}


{# Before 1.11 dbt-spark takes a listing that fails for an empty one. That must replace no history. #}
{% macro create_table_as(temporary, relation, compiled_code, language='sql') %}
  {% do bloomery.drop_unlisted_view() %}
  {% set statement = dbt.create_table_as(temporary, relation, compiled_code, language) %}
  {{ return(statement.replace('create or replace', 'create', 1) if model.resource_type == 'snapshot' else statement) }}
{% endmacro %}


{# dbt-spark's is a lasting view in the schema `default`, which all targets would share. #}
{% macro spark_build_snapshot_staging_table(strategy, sql, target_relation) %}
  {% set view = api.Relation.create(identifier=target_relation.identifier ~ '__dbt_tmp', type='view') %}
  {% call statement('build_snapshot_staging_relation') %}
    {{ create_temporary_view(view, snapshot_staging_table(strategy, sql, target_relation)) }}
  {% endcall %}
  {{ return(view) }}
{% endmacro %}
