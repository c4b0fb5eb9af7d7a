{# dbt's `table` materialization calls this, for a draft that it then renames or for the table itself. #}
{% macro create_table_as(temporary, relation, compiled_code, language='sql') %}
  {% set is_model = model.resource_type == 'model' and not temporary %}
  {% set is_draft = relation.identifier != this.identifier %}
  {% set compiled_code = bloomery.with_uncollated_ctes(compiled_code) if is_model else compiled_code %}
  {% if is_model and bloomery.swaps_at_once() %}
    {% set draft = relation if is_draft else bloomery.make_intermediate_relation(relation) %}
    {{ bloomery.draft_sql(draft, compiled_code, language, **kwargs) | trim | trim(';') }};
    {{ bloomery.comments_sql(draft) }}
    {%- if not is_draft %}
    DROP TABLE IF EXISTS {{ relation }}{{ ' CASCADE' if adapter.catalog_supports_drop_cascade(relation) }};
    ALTER TABLE {{ draft }} RENAME TO {{ adapter.quote_as_configured(relation.identifier, 'identifier') }}
    {%- endif %}
  {% elif is_model and is_draft %}
    {{ return(bloomery.draft_sql(relation, compiled_code, language, **kwargs)) }}
  {% else %}
    {{ return(dbt.create_table_as(temporary, relation, compiled_code, language, **kwargs)) }}
  {% endif %}
{% endmacro %}
