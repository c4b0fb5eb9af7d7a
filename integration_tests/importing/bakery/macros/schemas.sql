{# Outside production all models share a schema, so an imported one finds its place taken. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
    {%- set is_apart = node.resource_type == 'seed' or target.name == 'prod' -%}
    {{ custom_schema_name if custom_schema_name and is_apart else target.schema }}
{%- endmacro %}
