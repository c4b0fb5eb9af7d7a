{# A table whose rows outlive builds: the model's rows replace those with the same `unique_key`.

   dbt's `incremental` cannot start afresh when columns change, and when it alters a table it
   drops the columns that a model has lost, and retypes one in steps that a kill can part. #}
{% materialization bloomery_upsert, default %}
  {% set table, listed = this.incorporate(type='table'), {} %}
  {% set existing = bloomery.existing(this, listed) %}
  {% set is_kept = bloomery.keeps_table(listed) %}
  {% set is_in_place = bloomery.engine().replaces_in_place %}
  {% if not is_in_place %}
    {% set can_rename = adapter.catalog_supports_rename is not defined or adapter.catalog_supports_rename(table) %}
    {% set draft = make_intermediate_relation(table) %}
    {% set backup = make_backup_relation(table, existing.type if existing else 'table') %}
    {# What a killed run may have left on an engine without transactions. #}
    {% do drop_relation_if_exists(load_cached_relation(draft)) %}
    {% do drop_relation_if_exists(load_cached_relation(backup)) %}
  {% endif %}

  {{ run_hooks(pre_hooks, inside_transaction=false) }}
  {{ run_hooks(pre_hooks, inside_transaction=true) }}

  {# A derived table is kept only if it has the declared columns. #}
  {% if is_kept and not model.config.meta.is_derived %}
    {% do bloomery.align_columns(table, bloomery.declared_types()) %}
  {% endif %}
  {% if bloomery.is_trial() %}
    {# The engine checks the query all the same, unless it would plan each CTE once for each use. #}
    {% call statement() %}
      SELECT 1 {% if not bloomery.engine().inlines_ctes %}FROM ({{ sql }}) AS trial WHERE FALSE{% endif %}
    {% endcall %}
  {% endif %}
  {% if is_kept and bloomery.is_trial() %}
    {# Part of a source says nothing about the rest of it. #}
    {% call noop_statement('main', 'UNCHANGED') %}{{ sql }}{% endcall %}
  {% elif is_kept %}
    {% do bloomery.alter_table_options(table) %}
    {% set query = bloomery.with_checkpoints(sql) %}
    {% set key, by = config.get('unique_key'), model.config.meta.get('pruned_by') %}
    {% set within = by and bloomery.within(table, query, key, by, model.columns[by].data_type) %}
    {% do bloomery.upsert(table, query, key, model.columns, model.config.meta.get('tombstone'), within) %}
  {% else %}
    {# What a model makes of a sample may be wrong, so a table that keeps its rows takes none. #}
    {% set stays_empty = bloomery.is_trial() and not model.config.meta.is_derived %}
    {% set query = none if stays_empty else bloomery.with_checkpoints(sql) %}
    {% if is_in_place and existing and not existing.is_table %}
      {% do adapter.drop_relation(existing) %}
    {% endif %}
    {% if is_in_place %}
      {% do bloomery.replace_in_place(table, query) %}
    {% else %}
      {% call statement('main') %}{{ bloomery.create_sql(draft, query) }}{% endcall %}
      {% if not can_rename %}
        {% do bloomery.copy_into_place(draft, table, existing) %}
      {% else %}
        {% do adapter.rename_relation(existing, backup) if existing %}
        {% do adapter.rename_relation(draft, table) %}
      {% endif %}
    {% endif %}
  {% endif %}
  {% do bloomery.drop_checkpoints() %}

  {{ run_hooks(post_hooks, inside_transaction=true) }}
  {% do apply_grants(table, config.get('grants'), should_revoke=is_kept) %}
  {% do persist_docs(table, model) %}
  {% do adapter.commit() %}

  {% if existing and not is_in_place and can_rename and not is_kept %}
    {% do adapter.drop_relation(backup) %}
  {% endif %}
  {{ run_hooks(post_hooks, inside_transaction=false) }}
  {{ return({'relations': [table]}) }}
{% endmaterialization %}


{# For a catalog that renames no table. One statement replaces the old rows. #}
{% macro copy_into_place(draft, table, existing) %}
  {% if existing and not existing.is_table %}
    {% do adapter.drop_relation(existing) %}
  {% endif %}
  {% call statement() %}
    {{ bloomery.replace_sql(table, 'SELECT * FROM ' ~ draft) }};
    {%- for name, column in model.columns.items() if column.constraints %}
    ALTER TABLE {{ table }} ALTER COLUMN {{ bloomery.quoted(name) }} SET NOT NULL;
    {%- endfor %}
    DROP TABLE {{ draft }}
  {% endcall %}
{% endmacro %}


{# Runs the CTEs that the model names ahead of it. A checkpoint, which the engine would run again
   at each use, becomes a table. Any other is a bound, and becomes a constant where it is read. #}
{% macro with_checkpoints(query) %}
  {% set rest = namespace(query=query) %}
  {% for name in model.config.meta.stages %}
    {% set cte = modules.re.search('(?s)\n(?:WITH|[)],) ' ~ name ~ ' AS [(]\n(.*?)\n[)](?:, [a-z_0-9]+ AS [(]\n|\nSELECT)', rest.query) %}
    {% set before, body, after = rest.query[:cte.start(1)], cte[1], rest.query[cte.end(1):] %}
    {% set rows = before ~ body ~ '\n) SELECT * FROM ' ~ name %}
    {% if name in model.config.meta.checkpoints %}
      {% set table = bloomery.checkpoint(name) %}
      {% call statement() %}{{ bloomery.checkpoint_sql(table, rows) }}{% endcall %}
      {% set rest.query = before ~ '  SELECT * FROM ' ~ table ~ after %}
    {% else %}
      {% set rest.query = before ~ body ~ after.replace('(SELECT since FROM ' ~ name ~ ')', bloomery.looked_up(rows), 1) %}
    {% endif %}
  {% endfor %}
  {{ return(rest.query) }}
{% endmacro %}


{# A blocked build leaves its own. Its `judged` rows must go even if today's specs make no table of
   them, as under `erasures`. #}
{% macro drop_checkpoints() %}
  {% set names = model.config.meta.get('checkpoints', []) %}
  {% set is_left = names and 'judged' not in names and load_cached_relation(bloomery.checkpoint('judged')) %}
  {% for name in names + (['judged'] if is_left else []) %}
    {% call statement() %}{{ bloomery.engine().drop_table.format(table=bloomery.checkpoint(name).render()) }}{% endcall %}
  {% endfor %}
{% endmacro %}


{% macro checkpoint(name) %}
  {{ return(this.incorporate(path={'identifier': this.identifier ~ '__' ~ name})) }}
{% endmacro %}


{# Readers have the old rows until the one statement has succeeded. #}
{% macro replace_in_place_sql(table, query) %}
  {#- If dbt's listing has missed the table, this fails and its rows stay. #}
  CREATE {{ 'OR REPLACE ' if load_cached_relation(table) }}TABLE {{ table }} {{ bloomery.table_options() }} AS
  {%- if query %}
  {{ bloomery.as_declared(bloomery.first_rows(query, model.columns, model.config.meta.get('tombstone'))) }}
  {%- else %}
  SELECT * FROM {{ bloomery.rows_as(none, none) }} AS nothing
  {%- endif %}
{% endmacro %}


{% macro as_declared(query) %}
  SELECT
    {%- for name, column in model.columns.items() %}
    CAST({{ bloomery.quoted(name) }} AS {{ column.data_type }}) AS {{ bloomery.quoted(name) }}{{ ',' if not loop.last }}
    {%- endfor %}
  FROM (
    {{ query }}
  ) AS built
{% endmacro %}


{% macro create_sql(table, query) %}
  CREATE TABLE {{ table }} (
    {%- for name, column in model.columns.items() %}
    {{ bloomery.quoted(name) }} {{ column.data_type }}{{ ' NOT NULL' if column.constraints }}{{ ',' if not loop.last }}
    {%- endfor %}
  ) {{ bloomery.table_options() }}
  {%- if query %};

  INSERT INTO {{ table }} ({{ bloomery.for_each(model.columns) }})
  {{ bloomery.first_rows(query, model.columns, model.config.meta.get('tombstone')) }}
  {%- endif %}
{% endmacro %}
