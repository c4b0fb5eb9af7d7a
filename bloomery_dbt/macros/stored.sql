{# Reading a table that an earlier version of the specs may have built, or that none has yet.
   `types` maps each wanted column to its type today; the default is the model's own columns.
   `listed` holds what this query has found out so far: which tables exist, and their columns. #}


{% macro stored_rows(listed, relation, types) %}
  {% if execute and relation.is_cte %}
    {# A unit test's rows. #}
    {{ return(relation) }}
  {% elif not execute or not bloomery.existing(relation, listed) %}
    {{ return(bloomery.rows_as(types, none)) }}
  {% endif %}
  {# `dbt run` reads a snapshot that it does not bring into line. #}
  {{ return(bloomery.rows_as(types, relation, listed, must_fit=true)) }}
{% endmacro %}


{# The model's own table, before this build writes to it. #}
{% macro earlier_rows(listed, types=none) %}
  {% if model.resource_type == 'unit_test' %}
    {{ return(this if execute and this else bloomery.rows_as(types, none)) }}
  {% elif not execute or not bloomery.is_table(this, listed) %}
    {{ return(bloomery.rows_as(types, none)) }}
  {% elif bloomery.keeps_table(listed) %}
    {{ return(bloomery.written_rows(listed, types)) }}
  {% endif %}
  {# A full refresh is how a column gets a type that its values do not fit. #}
  {{ return(bloomery.rows_as(types, none if model.config.meta.is_derived else this, listed, converts=false)) }}
{% endmacro %}


{# What readers see of the model `name`, or its receipt. With `ref()` the graph would have a cycle. #}
{% macro published_rows(listed, name, types, is_receipt=false) %}
  {% set node = graph.nodes.get('model.bloomery.' ~ name) if execute and model.resource_type != 'unit_test' else none %}
  {% set relation = node and api.Relation.create(node.database, node.schema, node.alias) %}
  {% if relation and is_receipt %}
    {# Every receipt has the same columns. #}
    {% set receipt = load_cached_relation(bloomery.receipt_of(relation)) %}
    {{ return(receipt.render() if receipt else bloomery.rows_as(types, none)) }}
  {% endif %}
  {# A view is a clone of another environment's table. #}
  {% set is_held = relation and bloomery.is_table(relation, listed) %}
  {{ return(bloomery.rows_as(types, bloomery.existing(relation, listed) if is_held, listed)) }}
{% endmacro %}


{% macro receipt_of(relation) %}
  {{ return(relation.incorporate(path={'identifier': bloomery.bare_name(relation)[:56] ~ '__built'})) }}
{% endmacro %}


{# Where dbt writes no quotes, the name of a table such as `order` has its own. #}
{% macro bare_name(relation) %}
  {{ return(relation.identifier | trim('"')) }}
{% endmacro %}


{# A post-hook. The body of the call is a query of constants. #}
{% macro keep_receipt() %}
  {% set query, receipt = caller(), bloomery.receipt_of(this) %}
  {% if bloomery.engine().has_views %}
    CREATE OR REPLACE VIEW {{ receipt }} AS {{ query }}
  {% elif execute and (not load_cached_relation(receipt) or run_query(query ~ ' EXCEPT SELECT * FROM ' ~ receipt).rows) %}
    {{ bloomery.replace_sql(receipt, query) }}
  {% endif %}
{% endmacro %}


{# The model's own table. By the time an upsert reads it, it has the declared columns. #}
{% macro written_rows(listed, types=none) %}
  {% if execute and not types and model.config.materialized == 'bloomery_upsert' and flags.WHICH in ('run', 'build') %}
    {{ return(this.render()) }}
  {% endif %}
  {{ return(bloomery.rows_as(types, this if execute else none, listed)) }}
{% endmacro %}


{% macro rows_as(types, relation, listed=none, converts=true, must_fit=false) %}
  {% set held = bloomery.columns_of(relation, listed) if relation else none %}
  {% set values = bloomery.values_as(types or bloomery.declared_types(), relation, converts, must_fit, held) %}
  {% if relation and values | join(', ') == bloomery.for_each(types or model.columns) %}
    {{ return(relation.render()) }}
  {% endif %}
  {% set rows = relation.render() ~ ' AS _held' if relation else '(SELECT 1 AS one) AS _none WHERE FALSE' %}
  {{ return('(SELECT ' ~ values | join(', ') ~ ' FROM ' ~ rows ~ ')') }}
{% endmacro %}


{% macro columns_of(relation, listed) %}
  {% set key = ('columns', relation.render()) %}
  {% do listed.update({key: bloomery.held_columns(relation)}) if key not in listed %}
  {{ return(listed[key]) }}
{% endmacro %}


{# dbt compares the name with every other in its schema, so a query asks once. #}
{% macro existing(relation, listed) %}
  {% set key = ('relation', relation.render()) %}
  {% do listed.update({key: load_cached_relation(relation)}) if key not in listed %}
  {{ return(listed[key]) }}
{% endmacro %}


{% macro is_table(relation, listed=none) %}
  {% set existing = load_cached_relation(relation) if listed is none else bloomery.existing(relation, listed) %}
  {{ return(existing and existing.is_table) }}
{% endmacro %}


{# Whether this build adds to the model's table, rather than replacing it. #}
{% macro keeps_table(listed) %}
  {% if not bloomery.is_table(this, listed) %}
    {{ return(false) }}
  {% elif model.resource_type == 'snapshot' %}
    {{ return(true) }}
  {% elif should_full_refresh() and not bloomery.is_trial() %}
    {{ return(false) }}
  {% endif %}
  {{ return(not model.config.meta.is_derived or bloomery.are_as_declared(bloomery.columns_of(this, listed))) }}
{% endmacro %}
