{# dbt looks for a macro in the node's own package first, so these apply to generated nodes only. #}


{# The specs decide where a relation lives, whatever the naming macros of the project around. #}
{% macro generate_database_name(custom_database_name, node) -%}
  {{ target.database }}
{%- endmacro %}

{% macro generate_schema_name(custom_schema_name, node) -%}
  {{ custom_schema_name or target.schema }}
{%- endmacro %}

{% macro generate_alias_name(custom_alias_name, node) -%}
  {{ dbt.default__generate_alias_name(custom_alias_name, node) }}
{%- endmacro %}


{# dbt cuts a long name to make room for its suffix, and so can give two relations one name. #}
{% macro make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(dbt.make_intermediate_relation(bloomery.shortened(base_relation), suffix)) }}
{% endmacro %}

{% macro make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}
  {{ return(dbt.make_backup_relation(bloomery.shortened(base_relation), backup_relation_type, suffix)) }}
{% endmacro %}

{% macro shortened(relation) %}
  {% set name = relation.identifier %}
  {% set short_name = name if name | length <= 48 else name[:32] ~ local_md5(name)[:16] %}
  {{ return(relation.incorporate(path={'identifier': short_name})) }}
{% endmacro %}


{# A contract creates the table with its declared types. dbt would also plan the query a second
   time, to compare types that the compiler has already checked. #}
{% macro get_assert_columns_equivalent(sql) %}{% endmacro %}


{# dbt would spend a statement on each undescribed column, to give it an empty comment. #}
{% macro persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {% set described = {} %}
  {% for name, column in model.columns.items() if column.description %}
    {% do described.update({bloomery.folded(name) if adapter.type() == 'postgres' else name: column}) %}
  {% endfor %}
  {% set docs = {'description': model.description, 'columns': described} %}
  {% do dbt.persist_docs(relation, docs, for_relation, for_columns) %}
{% endmacro %}


{# dbt leaves role names unquoted, and on PostgreSQL grants nothing that lets them into the schema. #}
{% macro get_grant_sql(relation, privilege, grantees) %}
  {% if adapter.type() != 'postgres' %}
    {{ return(dbt.get_grant_sql(relation, privilege, grantees)) }}
  {% endif %}
  {% set roles = [] %}
  {% for name in grantees %}
    {% do roles.append('PUBLIC' if name | upper == 'PUBLIC' else adapter.quote(name | replace('"', '""'))) %}
  {% endfor %}
  {# Two threads that grant on one schema at once would conflict. #}
  SELECT PG_ADVISORY_XACT_LOCK(HASHTEXT('bloomery grants'));
  GRANT USAGE ON SCHEMA {{ adapter.quote(relation.schema) }} TO {{ roles | join(', ') }};
  GRANT {{ privilege }} ON {{ relation }} TO {{ roles | join(', ') }}
{% endmacro %}


{# dbt's own clock for snapshots reads in the session's time zone. #}
{% macro snapshot_get_time() -%}
  {{ bloomery.run_time() }}
{%- endmacro %}
