{% macro known_columns(relation, wanted) %}
    {% set present = adapter.get_columns_in_relation(relation) | map(attribute='name') | list %}
    {% for name, type in wanted.items() %}
        {{ name if name in present else 'cast(null as ' ~ type ~ ')' }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
{% endmacro %}
