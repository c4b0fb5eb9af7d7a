{# Reading a table that an earlier version of the specs may have built, or that none has yet.
   `types` maps each wanted column to its type today; the default is the model's own columns. #}


{% macro stored_rows(relation, types) %}
  {{ return(bloomery.rows_as(types, relation if execute and load_cached_relation(relation) else none)) }}
{% endmacro %}


{# The model's own table, before this build writes to it. #}
{% macro earlier_rows(types=none) %}
  {{ return(bloomery.rows_as(types, this if execute and bloomery.keeps_table() else none)) }}
{% endmacro %}


{# The model's own table, after the write. #}
{% macro written_rows(types=none) %}
  {{ return(bloomery.rows_as(types, this if execute else none)) }}
{% endmacro %}


{% macro rows_as(types, relation) %}
  {% set held = bloomery.held_columns(relation) if relation else {} %}
  {% set values = [] %}
  {% for name, type in (types or bloomery.declared_types()).items() %}
    {% set column, found = adapter.quote(name), held.get(bloomery.folded(name)) %}
    {% if found and found.type == bloomery.canonical_type(type) %}
      {% do values.append(column) %}
    {% else %}
      {% do values.append('CAST(' ~ (column if found else 'NULL') ~ ' AS ' ~ type ~ ') AS ' ~ column) %}
    {% endif %}
  {% endfor %}
  {{ return('(SELECT ' ~ values | join(', ') ~ (' FROM ' ~ relation if relation else ' WHERE FALSE') ~ ')') }}
{% endmacro %}


{# Whether this build adds to the model's table, rather than starting it afresh. #}
{% macro keeps_table() %}
  {% set existing = load_cached_relation(this) %}
  {% if not existing or not existing.is_table %}
    {{ return(false) }}
  {% elif model.resource_type == 'snapshot' %}
    {{ return(true) }}
  {% elif should_full_refresh() %}
    {{ return(false) }}
  {% endif %}
  {% if not model.config.meta.is_derived %}
    {{ return(true) }}
  {% endif %}
  {{ return(not load_cached_relation(bloomery.restart_note()) and bloomery.has_declared_columns(this)) }}
{% endmacro %}

{# An empty table that a new ledger leaves for the table derived from it, which then starts afresh
   too and drops the note. Being in the warehouse, it outlasts a kill between the two. #}
{% macro restart_note() %}
  {% set name = 'bloomery_restart__' ~ local_md5(model.config.meta.follower or model.name)[:16] %}
  {{ return(this.incorporate(type='table', path={'identifier': name})) }}
{% endmacro %}
