{# A table whose rows outlive builds: the model's rows replace those with the same `unique_key`.

   dbt's `incremental` cannot start afresh when columns change, and when it alters a table it
   drops the columns that a model has lost, and on Trino retypes one in four separate steps. #}
{% materialization bloomery_upsert, default %}
  {% set table = this.incorporate(type='table') %}
  {% set existing = load_cached_relation(this) %}
  {% set is_kept = bloomery.keeps_table() %}
  {% set draft = make_intermediate_relation(table) %}
  {% set backup = make_backup_relation(table, existing.type if existing else 'table') %}

  {# What a killed run may have left on an engine without transactions. #}
  {% do drop_relation_if_exists(load_cached_relation(draft)) %}
  {% do drop_relation_if_exists(load_cached_relation(backup)) %}

  {{ run_hooks(pre_hooks, inside_transaction=false) }}
  {{ run_hooks(pre_hooks, inside_transaction=true) }}

  {% if is_kept %}
    {% do bloomery.align_columns(table) %}
    {% call statement('main') %}{{ bloomery.upsert_sql(table, sql) }}{% endcall %}
    {% if adapter.type() != 'trino' %}
      {% call statement() %}DROP TABLE bloomery_incoming{% endcall %}
    {% endif %}
  {% else %}
    {% call statement('main') %}{{ bloomery.create_sql(draft, sql) }}{% endcall %}
    {% if model.config.meta.follower %}
      {% call statement() %}CREATE TABLE IF NOT EXISTS {{ bloomery.restart_note() }} (note INTEGER){% endcall %}
      {% do adapter.cache_added(bloomery.restart_note()) %}
    {% endif %}
    {% if existing %}
      {% do adapter.rename_relation(existing, backup) %}
    {% endif %}
    {% do adapter.rename_relation(draft, table) %}
  {% endif %}

  {{ run_hooks(post_hooks, inside_transaction=true) }}
  {% do apply_grants(table, config.get('grants'), should_revoke=is_kept) %}
  {% do persist_docs(table, model) %}
  {% do adapter.commit() %}

  {% if existing and not is_kept %}
    {% do adapter.drop_relation(backup) %}
  {% endif %}
  {% if model.config.meta.is_derived %}
    {% do drop_relation_if_exists(load_cached_relation(bloomery.restart_note())) %}
  {% endif %}
  {{ run_hooks(post_hooks, inside_transaction=false) }}
  {{ return({'relations': [table]}) }}
{% endmaterialization %}


{% macro create_sql(table, query) %}
  CREATE TABLE {{ table }} (
    {%- for name, column in model.columns.items() %}
    {{ adapter.quote(name) }} {{ column.data_type }}{{ ' NOT NULL' if column.constraints }}{{ ',' if not loop.last }}
    {%- endfor %}
  ) {{ properties() if adapter.type() == 'trino' }};

  INSERT INTO {{ table }} ({{ bloomery.column_list() }})
  {{ query }}
{% endmacro %}


{% macro upsert_sql(table, query) %}
  {% set same_key -%}
    {% for name in config.get('unique_key') -%}
      existing.{{ name }} = incoming.{{ name }}{{ ' AND ' if not loop.last }}
    {%- endfor %}
  {%- endset %}

  {% if adapter.type() == 'trino' %}
    {# Trino has no transactions, so the write is one statement. #}
    ALTER TABLE {{ table }}
    SET PROPERTIES partitioning = {{ (config.get('properties') or {}).get('partitioning', 'ARRAY[]') }};

    MERGE INTO {{ table }} AS existing
    USING (
      {{ query }}
    ) AS incoming ON {{ same_key }}
    WHEN MATCHED THEN UPDATE SET
      {%- for name in model.columns %}
      {{ adapter.quote(name) }} = incoming.{{ adapter.quote(name) }}{{ ',' if not loop.last }}
      {%- endfor %}
    WHEN NOT MATCHED THEN INSERT ({{ bloomery.column_list() }}) VALUES ({{ bloomery.column_list('incoming.') }})
  {% else %}
    {% if adapter.type() == 'postgres' %}
      {# Readers go on. A second writer waits, where it would have inserted the same keys. #}
      LOCK TABLE {{ table }} IN SHARE ROW EXCLUSIVE MODE;
    {% endif %}
    CREATE TEMPORARY TABLE bloomery_incoming AS
    {{ query }};

    DELETE FROM {{ table }} AS existing USING bloomery_incoming AS incoming WHERE {{ same_key }};

    INSERT INTO {{ table }} ({{ bloomery.column_list() }})
    SELECT {{ bloomery.column_list() }} FROM bloomery_incoming
  {% endif %}
{% endmacro %}


{% macro column_list(prefix='') -%}
  {% for name in model.columns %}{{ prefix }}{{ adapter.quote(name) }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}
