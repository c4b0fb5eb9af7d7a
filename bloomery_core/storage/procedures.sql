{# What is done to a stored table, alike on every engine and host. `types` maps the name of each
   wanted column to its type today. #}


{# The hosts' own listings leave out NOT NULL, and some the type of an array's elements. #}
{% macro held_columns(table) %}
  {% set held = {} %}
  {% for name, type, is_nullable in bloomery.listed_columns(table) %}
    {% set column = {'name': name, 'type': bloomery.canonical_type(type), 'declared': type, 'required': is_nullable == 'NO'} %}
    {% do held.update({bloomery.folded(name): column}) %}
  {% endfor %}
  {{ return(held) }}
{% endmacro %}


{# For `SourceReader`. A name with capitals is there twice, if the engine ignores their case. #}
{% macro column_types(table) %}
  {% set types = {} %}
  {% for name, type, _ in bloomery.source_columns(table) %}
    {% do types.update(dict.fromkeys((name, bloomery.folded(name)), bloomery.source_type(type))) %}
  {% endfor %}
  {{ return(types) }}
{% endmacro %}


{# For a FROM clause: a source whose text is compared as ours is. `rows` stands for the table. #}
{% macro uncollated_rows(table, rows) %}
  {% set columns, values = bloomery.collated_columns(table) | list, [] %}
  {% for row in columns %}
    {% set column = bloomery.quoted(row[0]) %}
    {% do values.append(row[1].replace('{x}', column) ~ ' AS ' ~ column if row[1] else column) %}
  {% endfor %}
  {{ return('(SELECT ' ~ values | join(', ') ~ ' FROM ' ~ rows ~ ')' if columns | selectattr(1) | list else rows) }}
{% endmacro %}


{# The same of a query, which no catalog describes. For a moment, `witness` has its columns. #}
{% macro uncollated_query(witness, query, rows) %}
  {% call statement() %}CREATE TABLE {{ witness }} AS {{ query }} LIMIT 0{% endcall %}
  {% set uncollated = bloomery.uncollated_rows(witness, rows) %}
  {% call statement() %}{{ bloomery.engine().drop_table.format(table=witness) }}{% endcall %}
  {{ return(uncollated) }}
{% endmacro %}


{# Gives the zone to go back to, or none if the session needs no change. #}
{% macro enter_utc() %}
  {% set zone = bloomery.session_zone() %}
  {% if zone in ('UTC', 'Etc/UTC', 'GMT', 'Etc/GMT') %}
    {{ return(none) }}
  {% endif %}
  {% do bloomery.set_zone('UTC') %}
  {{ return(zone) }}
{% endmacro %}


{# Adds and retypes columns in place. One that the specs no longer name keeps its values. #}
{% macro align_columns(table, types) %}
  {% set held, added, retyped = bloomery.held_columns(table), {}, {} %}
  {% for name, type in types.items() %}
    {% set found = held.get(bloomery.folded(name)) %}
    {% if not found %}
      {% do added.update({name: type}) %}
    {% elif found.type != bloomery.canonical_type(type) %}
      {% do bloomery.require_lossless(table, name, found.type, type) %}
      {% do retyped.update({bloomery.folded(name): type}) %}
    {% endif %}
  {% endfor %}
  {% do bloomery.add_columns(table, added) if added %}
  {% do bloomery.retype_columns(table, retyped) if retyped %}
{% endmacro %}


{% macro require_lossless(table, name, old_type, new_type) %}
  {% set column = bloomery.quoted(name) %}
  {% set round_trip = bloomery.converted(bloomery.converted(column, new_type), old_type) %}
  {% set counting %}
    SELECT COUNT(*) FROM {{ table.render() }} AS _held WHERE {{ round_trip }} IS DISTINCT FROM {{ column }}
  {% endset %}
  {% set altered = run_query(counting)[0][0] %}
  {% if altered %}
    {% do bloomery.refuse_change(
      "Changing " ~ name ~ " from " ~ old_type ~ " to " ~ bloomery.canonical_type(new_type) ~ " would alter " ~ altered
      ~ " value(s) stored in " ~ table.render() ~ ". Keep the type, or give the field a new name"
    ) %}
  {% endif %}
{% endmacro %}


{# The list of a SELECT that reads a table of an earlier version of the specs, or none, as `types`.
   A column that is not there reads as NULL, and so does one of another type unless it `converts`. #}
{% macro values_as(types, table, converts=true, must_fit=false, known_columns=none) %}
  {% set held, values = known_columns or (bloomery.held_columns(table) if table else {}), [] %}
  {% for name, type in types.items() %}
    {% set column, found = bloomery.quoted(name), held.get(bloomery.folded(name)) %}
    {% if found and found.type == bloomery.canonical_type(type) %}
      {% do values.append(column) %}
    {% elif found and converts %}
      {% do bloomery.require_lossless(table, name, found.type, type) if must_fit %}
      {% do values.append(bloomery.converted(column, type) ~ ' AS ' ~ column) %}
    {% else %}
      {% do values.append('CAST(NULL AS ' ~ bloomery.cast_type(type) ~ ') AS ' ~ column) %}
    {% endif %}
  {% endfor %}
  {{ return(values) }}
{% endmacro %}


{# Only where it is missing, since ALTER makes readers wait. #}
{% macro require_not_null(table, columns) %}
  {% set held = columns and bloomery.held_columns(table) %}
  {% for name in columns if not held[bloomery.folded(name)].required %}
    {% call statement() %}ALTER TABLE {{ table }} ALTER COLUMN {{ bloomery.quoted(name) }} SET NOT NULL{% endcall %}
  {% endfor %}
{% endmacro %}


{# One statement, so that it needs no transaction. A row whose `tombstone` is true deletes its key. #}
{% macro upsert(table, query, key, columns, tombstone=none, within=none) %}
  {% set is_gone = tombstone and 'incoming.' ~ bloomery.quoted(tombstone) %}
  {% do bloomery.lock_table(table) %}
  {% call statement('main') %}
    MERGE INTO {{ table }} AS existing
    USING (
      {{ query }}
    ) AS incoming
    ON {{ bloomery.for_each(key, 'existing.{0} = incoming.{0}', ' AND ') }}{{ ' AND ' ~ within if within }}
    {%- if is_gone %}
    WHEN MATCHED AND {{ is_gone }} THEN DELETE
    {%- endif %}
    WHEN MATCHED THEN UPDATE SET {{ bloomery.for_each(columns, '{0} = incoming.{0}') }}
    WHEN NOT MATCHED{{ ' AND NOT ' ~ is_gone if is_gone }} THEN INSERT ({{ bloomery.for_each(columns) }})
    VALUES ({{ bloomery.for_each(columns, 'incoming.{0}') }})
  {% endcall %}
{% endmacro %}


{# The one date or time that a query gives, as SQL. #}
{% macro looked_up(query, type=none) %}
  {% set value = run_query(query)[0][0] %}
  {% set text = 'NULL' if value is none else "'" ~ value ~ "'" %}
  {{ return('CAST(' ~ text ~ ' AS ' ~ (type or bloomery.engine().timestamp_type) ~ ')') }}
{% endmacro %}


{# For `upsert`: a condition on `column` with a constant, true of each row that the query replaces. #}
{% macro within(table, query, key, column, type) %}
  {% set time = 'existing.' ~ bloomery.quoted(column) %}
  {% set oldest %}
    SELECT MIN({{ time }}) AS since
    FROM {{ table }} AS existing
    JOIN (
      {{ query }}
    ) AS incoming ON {{ bloomery.for_each(key, 'existing.{0} = incoming.{0}', ' AND ') }}
  {% endset %}
  {{ return('(' ~ time ~ ' >= ' ~ bloomery.looked_up(oldest, type) ~ ' OR ' ~ time ~ ' IS NULL)') }}
{% endmacro %}


{# The rows that `upsert` would put into an empty table. #}
{% macro first_rows(query, columns, tombstone=none) %}
  {{ return(
    'SELECT ' ~ bloomery.for_each(columns) ~ ' FROM (\n' ~ query ~ '\n) AS _incoming WHERE NOT ' ~ bloomery.quoted(tombstone)
    if tombstone else query
  ) }}
{% endmacro %}


{# A column that the specs no longer name keeps its values, but not those of erased people. #}
{% macro erasures(table, declared, is_erased) %}
  {% set held, statements = bloomery.held_columns(table), [] %}
  {% for name in declared %}
    {% do held.pop(bloomery.folded(name), none) %}
  {% endfor %}
  {% for name in held %}
    {% set column = bloomery.quoted(name) %}
    {% do statements.append(
      'UPDATE ' ~ table ~ ' SET ' ~ column ~ ' = NULL WHERE ' ~ column ~ ' IS NOT NULL AND (' ~ is_erased ~ ')'
    ) %}
  {% endfor %}
  {{ return(statements) }}
{% endmacro %}


{# `counting` is a query for the number of stale rows. #}
{% macro stale_rows_notice(entity, counting) %}
  {% set stale = run_query(counting)[0][0] %}
  {{ return(
    entity ~ " holds " ~ stale ~ " row(s) as an earlier version of its specs read them, "
    ~ "because they have left its source or are closed versions." if stale else none
  ) }}
{% endmacro %}


{% macro role_list(names) %}
  {% set roles = [] %}
  {% for name in names %}
    {% do roles.append('PUBLIC' if name | upper == 'PUBLIC' else bloomery.quoted(name)) %}
  {% endfor %}
  {{ return(roles | join(', ')) }}
{% endmacro %}


{% macro for_each(columns, pattern='{0}', separator=', ') -%}
  {% for name in columns %}{{ pattern.format(bloomery.quoted(name)) }}{{ separator if not loop.last }}{% endfor %}
{%- endmacro %}


{# Why nothing may be built, if the engine converts a case of `lower/probe.py` in another way. #}
{% macro probe_differences() %}
  {% set probe, differences = bloomery.probe(), [] %}
  {% set answers = run_query(probe.query) | map('first') | list if probe %}
  {% for case, label, value in (probe.answers if probe else []) if label ~ value not in answers %}
    {% set found = [] %}
    {% for answer in answers if answer and answer.startswith(label) %}
      {% do found.append(answer[label | length:]) %}
    {% endfor %}
    {% do differences.append(case ~ " gives " ~ (found | join(' and ') or 'nothing') ~ ", not " ~ value) %}
  {% endfor %}
  {{ return(
    "Nothing is built, because this " ~ probe.engine ~ " does not convert values as bloomery's other engines do: "
    ~ differences | join('; ') ~ ". Run `bloomery doctor`, and send its report to the maintainers." if differences else none
  ) }}
{% endmacro %}
