{% macro column_listing(table) %}
  SELECT column_name, column_type, "null" FROM (DESCRIBE {{ table.render() }})
{% endmacro %}
