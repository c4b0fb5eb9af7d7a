{% macro euros(cents) -%}
    ({{ cents }} / 100.0)::numeric(16, 2)
{%- endmacro %}

{% macro row_hash(columns) -%}
    md5({% for each in columns %}coalesce(cast({{ each }} as {{ dbt.type_string() }}), '~'){{ " || '-' || " if not loop.last }}{% endfor %})
{%- endmacro %}

{% macro months(first, count) %}
    with bit as (select 0 as n union all select 1),
    numbers as (
        select {% for i in range(3) %}b{{ i }}.n * power(2, {{ i }}) + {% endfor %}1 as n
        from {% for i in range(3) %}bit as b{{ i }}{{ " cross join " if not loop.last }}{% endfor %}
    )
    select {{ dbt.dateadd('month', 'row_number() over (order by n) - 1', "cast('" ~ first ~ "' as date)") }} as date_month
    from numbers
    where n <= {{ count }}
{% endmacro %}

{% test expression_is_true(model, expression) %}
    select 1 from {{ model }} where not ({{ expression }})
{% endtest %}

{% test is_even(model, column_name) %}
    select 1 from {{ model }} where {{ column_name }} % 2 = 1
{% endtest %}
