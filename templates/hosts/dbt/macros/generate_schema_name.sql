{# A seed or model with `schema: bronze` lands in `bronze`, where specs look for their sources.
   dbt's default would call that schema `main_bronze`. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
  {{ custom_schema_name or target.schema }}
{%- endmacro %}
