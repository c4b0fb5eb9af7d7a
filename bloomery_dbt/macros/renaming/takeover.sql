{# Writes a large entity once. Where its staged table holds just the rows to publish, that table is
   renamed after the gate has passed, and a view takes its name. It is all one transaction,
   which goes on as for any draft: the swap, hooks, grants and comments. #}


{% macro draft_sql(draft, compiled_code, language) %}
  {% set meta = model.config.meta %}
  {% set staged = bloomery.staged_table() if meta.get('takes_over') else none %}
  {% if staged and bloomery.is_trial() %}
    {% do bloomery.restore_staged_table(staged) %}
  {% elif staged and bloomery.is_worth_taking(staged) %}
    {{ return(bloomery.take_over_sql(staged, draft)) }}
  {% elif meta.get('constants') %}
    {# To add these later, or to change a type, would write the table again. #}
    {% set compiled_code = 'SELECT *, ' ~ meta.constants ~ ' FROM (' ~ bloomery.as_declared(compiled_code) ~ ') AS staged' %}
  {% endif %}
  {{ return(dbt.create_table_as(false, draft, compiled_code, language, **kwargs)) }}
{% endmacro %}


{# None where `--defer` has put another environment's in its place. #}
{% macro staged_table() %}
  {% set staged = ref('bloomery', model.config.meta.takes_over.model) %}
  {% set is_ours = (staged.database, staged.schema) == (this.database, this.schema) %}
  {{ return(this.incorporate(path={'identifier': staged.identifier}, type='table') if is_ours else none) }}
{% endmacro %}


{# A small table is copied in fewer statements. So is one that other specs have staged. #}
{% macro is_worth_taking(staged) %}
  {% if config.get('unlogged') or not bloomery.is_table(staged) %}
    {{ return(false) }}
  {% elif not run_query('SELECT 1 FROM ' ~ staged ~ ' LIMIT 1 OFFSET 100000').rows %}
    {{ return(false) }}
  {% endif %}
  {% set held, declared = [], [] %}
  {% for name, column in bloomery.held_columns(staged).items() if name not in model.config.meta.takes_over.marks %}
    {% do held.append((name, column.type)) %}
  {% endfor %}
  {% for name, type in bloomery.declared_types().items() %}
    {% do declared.append((bloomery.folded(name), bloomery.canonical_type(type))) %}
  {% endfor %}
  {{ return(held == declared and bloomery.can_take_over(staged)) }}
{% endmacro %}


{% macro take_over_sql(staged, draft) %}
  {% do adapter.cache_dropped(staged) %}
  {%- for name in model.config.meta.takes_over.marks %}
  ALTER TABLE {{ staged }} DROP COLUMN {{ bloomery.quoted(name) }};
  {%- endfor %}
  {%- set required = model.columns.values() | selectattr('constraints') | map(attribute='name') | list %}
  {{ bloomery.not_null_sql(staged, required) }};
  ALTER TABLE {{ staged }} RENAME TO {{ bloomery.quoted(draft.identifier) }}
{% endmacro %}


{# A trial replaces the entity with some of its rows. Behind a view, it has the only staged ones. #}
{% macro restore_staged_table(staged) %}
  {% if bloomery.is_table(this) and not bloomery.is_table(staged) %}
    {% set copy = bloomery.make_intermediate_relation(staged) %}
    {% call statement() %}
      DROP TABLE IF EXISTS {{ copy }};
      CREATE TABLE {{ copy }} AS SELECT * FROM {{ staged }};
      DROP VIEW {{ staged }} CASCADE;
      ALTER TABLE {{ copy }} RENAME TO {{ bloomery.quoted(staged.identifier) }}
    {% endcall %}
    {% do adapter.cache_dropped(staged) %}
    {% do adapter.cache_added(staged) %}
    {% do apply_grants(staged, config.get('grants')) %}
  {% endif %}
{% endmacro %}


{# A post-hook. An earlier build's view is made again too, since it may go with the table that it read. #}
{% macro leave_staged_view() %}
  {% set staged = bloomery.staged_table() if execute and not bloomery.is_trial() else none %}
  {% if staged and not bloomery.is_table(staged) %}
    {% set view = staged.incorporate(type='view') %}
    {% call statement() %}
      DROP VIEW IF EXISTS {{ view }} CASCADE;
      CREATE VIEW {{ view }} {{ bloomery.view_options() }} AS
      SELECT *
      {%- for name, type in model.config.meta.takes_over.marks.items() %}, CAST(NULL AS {{ type }}) AS {{ bloomery.quoted(name) }}{% endfor %}
      FROM {{ this }}
    {% endcall %}
    {% do adapter.cache_added(view) %}
    {% do apply_grants(view, config.get('grants')) %}
  {% endif %}
{% endmacro %}
