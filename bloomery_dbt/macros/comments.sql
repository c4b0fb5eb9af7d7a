{# Descriptions as comments, in as few statements as the engine allows. #}


{# Replaces dbt's, for generated nodes. #}
{% macro persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {# A clone has the columns of another version of the specs. #}
  {% if flags.WHICH == 'clone' or not bloomery.takes_standard_comments() %}
    {% set docs = {'description': model.description, 'columns': bloomery.described_columns()} %}
    {% do dbt.persist_docs(relation, docs, for_relation, for_columns) %}
  {% elif not bloomery.swaps_at_once() %}
    {% set comments = bloomery.comments_sql(relation, for_relation, for_columns) | trim %}
    {% if comments %}
      {% call statement(auto_begin=false) %}{{ comments }}{% endcall %}
    {% endif %}
  {% endif %}
  {% if flags.WHICH == 'clone' and relation.is_table %}
    {# This is the last step of a table's clone, and dbt expects no transaction there. #}
    {% do adapter.commit() %}
  {% endif %}
{% endmacro %}


{# dbt would spend a statement on each of the others, to give it an empty comment. #}
{% macro described_columns() %}
  {% set described = {} %}
  {% for name, column in model.columns.items() if column.description %}
    {% do described.update({bloomery.kept_name(name): dict(column, description=bloomery.kept_description(column.description))}) %}
  {% endfor %}
  {{ return(described) }}
{% endmacro %}


{# dbt takes four statements, two of which search the whole catalog for the table's columns. #}
{% macro comments_sql(relation, for_relation=true, for_columns=true) %}
  {%- if for_relation and config.persist_relation_docs() and model.description %}
    COMMENT ON {{ relation.type | upper }} {{ relation.render() }} IS {{ bloomery.text_literal(model.description) }};
  {%- endif %}
  {%- for name, column in bloomery.described_columns().items() if for_columns and config.persist_column_docs() %}
    COMMENT ON COLUMN {{ relation.render() }}.{{ bloomery.quoted(name) if column.quote else name }} IS {{ bloomery.text_literal(column.description) }};
  {%- endfor %}
{%- endmacro %}
