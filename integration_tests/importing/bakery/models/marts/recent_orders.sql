select order_id from {{ ref('orders') }}
{% if target.name != 'prod' %} where order_id > 11 {% endif %}
