{# The model's own columns, for the macros of storage.sql. #}


{% macro declared_types() %}
  {% set types = {} %}
  {% for name, column in model.columns.items() %}
    {% do types.update({name: column.data_type}) %}
  {% endfor %}
  {{ return(types) }}
{% endmacro %}


{% macro are_as_declared(held_columns) %}
  {% set declared, held = [], [] %}
  {% for name, column in model.columns.items() %}
    {% do declared.append((bloomery.folded(name), bloomery.canonical_type(column.data_type), column.constraints | length > 0)) %}
  {% endfor %}
  {% for name, column in held_columns.items() %}
    {% do held.append((name, column.type, column.required)) %}
  {% endfor %}
  {{ return(declared == held) }}
{% endmacro %}


{# A post-hook. The body of the call is the condition for the rows of erased people. #}
{% macro erase_undeclared(declared) %}
  {% set condition = caller() %}
  {% for erasure in (bloomery.erasures(this, declared, condition) if execute else []) %}
    {% call statement() %}{{ erasure }}{% endcall %}
  {% endfor %}
{% endmacro %}


{% macro refuse_change(reason) %}
  {% set can_rebuild = model.config.materialized == 'bloomery_upsert' and model.config.full_refresh is not false %}
  {% set advice = ", or rebuild from the source with `dbt run --full-refresh --select " ~ model.fqn[1] ~ "`" %}
  {% do exceptions.raise_compiler_error(reason ~ (advice if can_rebuild else "") ~ ".") %}
{% endmacro %}


{# A pre-hook. Left alone, dbt would round new values to a column's old type. #}
{% macro prepare_snapshot() %}
  {% if execute and bloomery.keeps_table({}) %}
    {% do bloomery.align_columns(this, bloomery.declared_types()) %}
    {% if not bloomery.engine().has_transactions %}
      {# A killed run leaves dbt's staging table behind. #}
      {% do drop_relation_if_exists(load_cached_relation(make_temp_relation(this))) %}
    {% endif %}
  {% endif %}
{% endmacro %}
