{# When this run started, in UTC. #}
{% macro run_time() -%}
  CAST('{{ run_started_at.strftime("%Y-%m-%d %H:%M:%S.%f") }}' AS {{ bloomery.engine().timestamp_type }})
{%- endmacro %}


{# Read only as the model runs: dbt parses again whatever used a variable that has changed. #}
{% macro run_date() -%}
  {%- set day = (env_var('BLOOMERY_RUN_DATE', '') if execute else '') or run_started_at.strftime('%Y-%m-%d') -%}
  {%- set parts = modules.re.fullmatch('([1-9][0-9]{3})-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])', day) -%}
  {%- set first = parts and modules.datetime.date(parts[1] | int, parts[2] | int, 1) -%}
  {%- if not parts or (first + modules.datetime.timedelta(parts[3] | int - 1)).month != first.month -%}
    {%- do exceptions.raise_compiler_error("BLOOMERY_RUN_DATE is '" ~ day ~ "', which is no date. Write one such as 2025-04-15.") -%}
  {%- endif -%}
  DATE '{{ day }}'
{%- endmacro %}


{% macro run_id() -%}
  '{{ invocation_id }}'
{%- endmacro %}


{# Whether dbt gives the models only some of their inputs' rows, or none. #}
{% macro is_trial() %}
  {{ return(invocation_args_dict.get('empty') or invocation_args_dict.get('sample')) }}
{% endmacro %}


{% macro is_partial() -%}
  {{ 'TRUE' if execute and bloomery.is_trial() else 'FALSE' }} /* empty or sample */
{%- endmacro %}


{# True under --full-refresh, even for a table that a refresh never replaces. #}
{% macro is_rebuild() -%}
  {{ 'TRUE' if execute and flags.FULL_REFRESH and not bloomery.is_trial() else 'FALSE' }} /* full refresh */
{%- endmacro %}


{# Read only as the model runs: dbt parses again whatever used a variable that has changed. #}
{% macro may_lose(entity) -%}
  {%- set allowed = env_var('BLOOMERY_ALLOW_LOSS', '') if execute else '' -%}
  {{ 'TRUE' if entity in allowed.replace(',', ' ').split() else 'FALSE' }} /* loss allowed */
{%- endmacro %}


{# `dbt clone` runs hooks too, though it builds nothing. #}
{% macro is_building() %}
  {{ return(flags.WHICH != 'clone') }}
{% endmacro %}


{% macro is_storing() %}
  {{ return(bloomery.is_building() and not bloomery.is_trial()) }}
{% endmacro %}


{% macro require_settings() %}
  {% do bloomery.start_session() %}
  {% set query = bloomery.engine().settings_query %}
  {% set need = query and run_query(query)[0][0] %}
  {% if need %}
    {% do exceptions.raise_compiler_error("bloomery needs " ~ need ~ ". Set it for the cluster or the connection.") %}
  {% endif %}
{% endmacro %}


{# The hooks around a query that runs in UTC. #}
{% macro start_utc() %}
  {% do store_result('bloomery_zone', response=bloomery.enter_utc()) if execute %}
{% endmacro %}

{% macro end_utc() %}
  {% set zone = execute and load_result('bloomery_zone').response %}
  {% do bloomery.set_zone(zone) if zone %}
{% endmacro %}


{# The body of the call is a gate. A hook's rows are never fetched, so a lazy engine would skip it. #}
{% macro run_gate() %}
  {% set gate = caller() %}
  {% do run_query(gate) if execute %}
{% endmacro %}


{# The body of the call is a query that counts the stale rows. #}
{% macro report_stale_rows(entity) %}
  {% set counting = caller() %}
  {% set notice = bloomery.stale_rows_notice(entity, counting) if execute else none %}
  {% do log(notice, info=true) if notice %}
{% endmacro %}


{% macro report_skipped_snapshot(name) %}
  {% if execute and 'snapshot.bloomery.' ~ name not in selected_resources %}
    {% do log(
      model.name ~ " shows today's rows, but this command does not record them: `dbt build` records history.",
      info=true
    ) %}
  {% endif %}
{% endmacro %}
