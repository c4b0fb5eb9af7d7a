{# dbt looks for a macro in the node's own package first, so these apply to generated nodes only. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
  {%- set prefix = bloomery.schema_prefix() -%}
  {%- if prefix is none and project_name != 'bloomery' -%}
    {%- set projects_own = context.get(project_name, {}).get('generate_schema_name') -%}
    {{ (projects_own or dbt.generate_schema_name)(custom_schema_name, node) }}
  {%- elif custom_schema_name -%}
    {{ prefix ~ '_' if prefix }}{{ custom_schema_name }}
  {%- else -%}
    {{ target.schema }}
  {%- endif -%}
{%- endmacro %}


{% macro generate_database_name(custom_database_name, node) -%}
  {{ target.database }}
{%- endmacro %}


{% macro generate_alias_name(custom_alias_name, node) -%}
  {{ dbt.default__generate_alias_name(custom_alias_name, node) }}
{%- endmacro %}
