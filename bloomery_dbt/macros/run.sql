{# When this run started, in UTC. #}
{% macro run_time() -%}
  TIMESTAMP '{{ run_started_at.strftime("%Y-%m-%d %H:%M:%S.%f") }}'
{%- endmacro %}


{% macro run_id() -%}
  '{{ invocation_id }}'
{%- endmacro %}


{# True under --full-refresh, even for a table that a refresh never empties. #}
{% macro is_rebuild() -%}
  {{ 'TRUE' if flags.FULL_REFRESH else 'FALSE' }}
{%- endmacro %}


{# The body of the call is a query that counts the stale rows. #}
{% macro report_stale_rows(entity) %}
  {% set counting = caller() %}
  {% set stale = run_query(counting)[0][0] if execute else 0 %}
  {% if stale %}
    {% do log(
      entity ~ " holds " ~ stale ~ " row(s) that an earlier version of its specs read. "
      ~ "To rebuild it from what its source holds now, run `dbt run --full-refresh --select " ~ entity ~ "`.",
      info=true
    ) %}
  {% endif %}
{% endmacro %}


{% macro report_skipped_snapshot(name) %}
  {% if execute and 'snapshot.bloomery.' ~ name not in selected_resources %}
    {% do log(
      model.name ~ " shows today's rows, but this command does not record them: `dbt build` records history.",
      info=true
    ) %}
  {% endif %}
{% endmacro %}
