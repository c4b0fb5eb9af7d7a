{# Reading a source by the types that its columns have as the model is built. Which SQL each type
   gets is in `source_readings()`. The SQL for a type that is not known suits every type. #}


{% macro source_reader(relation) %}
  {% set reader = dict(bloomery.source_readings(), types={}, functions=none) if execute else {'types': {}} %}
  {# A view would outlive today's types, and a unit test has rows of its own. #}
  {% set is_stored = execute and model.config.materialized in ('table', 'bloomery_upsert') %}
  {% if is_stored and invocation_args_dict.get('introspect', true) %}
    {% if relation and bloomery.can_describe(relation) %}
      {% do reader.update(types=bloomery.column_types(relation)) %}
    {% endif %}
    {# A function's result may get the collation of its argument, which an ephemeral model hides. #}
    {% set is_spelt_out = var('bloomery_spell_out', false) or (relation and relation.is_cte) %}
    {% if reader.define and not is_spelt_out and bloomery.can_define_functions() %}
      {% do reader.update(functions={}) %}
    {% endif %}
  {% endif %}
  {{ return(reader) }}
{% endmacro %}


{# Where a name with small letters in quotes is another name. #}
{% macro in_any_case(relation) %}
  {{ return(bloomery.source_rows(relation, relation | string) if bloomery.can_ask_about(relation) else relation) }}
{% endmacro %}


{# The input of a SQL step. An ephemeral model is only marked, since its SQL is not there yet. #}
{% macro uncollated(relation) %}
  {% if execute and relation.is_cte and not bloomery.is_trial() %}
    {{ return(relation ~ ' /* uncollated */') }}
  {% endif %}
  {{ return(bloomery.uncollated_rows(relation, relation | string) if bloomery.can_ask_about(relation) else relation) }}
{% endmacro %}


{# A model's compiled SQL, less the collations of the ephemeral models that are marked in it. #}
{% macro with_uncollated_ctes(compiled_code) %}
  {% set ctes, code = model.get('extra_ctes', []) | map(attribute='sql') | list, [compiled_code] %}
  {% for cte in ctes %}
    {% set name = cte.split()[0] %}
    {% if name ~ ' /* uncollated */' in compiled_code %}
      {% set witness = this.incorporate(path={'identifier': 'bloomery_witness_' ~ local_md5(invocation_id ~ this)[:8]}) %}
      {% set query = 'WITH' ~ ctes | join(',') ~ ' SELECT * FROM ' ~ name %}
      {% do code.append(code.pop().replace(name ~ ' /* uncollated */', bloomery.uncollated_query(witness, query, name))) %}
    {% endif %}
  {% endfor %}
  {{ return(code[0]) }}
{% endmacro %}


{% macro can_ask_about(relation) %}
  {% set can_ask = execute and model.resource_type != 'unit_test' and invocation_args_dict.get('introspect', true) %}
  {{ return(can_ask and bloomery.can_describe(relation)) }}
{% endmacro %}


{# A build needs the source, and other commands do not. `get_relation` would raise where a name
   differs only in case. #}
{% macro can_describe(relation) %}
  {% if relation.is_cte or flags.WHICH in ('run', 'build') %}
    {{ return(not relation.is_cte) }}
  {% endif %}
  {{ return(bloomery.bare_name(relation) | lower in bloomery.kinds_in(relation.without_identifier()) | map('lower')) }}
{% endmacro %}


{# Whether each name in a schema is a table's or a view's. Few adapters let a macro call their method. #}
{% macro kinds_in(schema) %}
  {% set kinds = {} %}
  {% if adapter.list_relations_without_caching is defined %}
    {% for each in adapter.list_relations_without_caching(schema) %}
      {% do kinds.update({each.identifier: each.type}) %}
    {% endfor %}
  {% elif bloomery.can_list(schema) %}
    {% for row in list_relations_without_caching(schema) %}
      {% do kinds.update({row[1]: row.get('kind', row[3]) | lower}) %}
    {% endfor %}
  {% endif %}
  {{ return(kinds) }}
{% endmacro %}


{# The SQL `x` as what is `wanted`. It stands for the source's `column`, or with none, is text. #}
{% macro read(reader, column, wanted, x, y='', fails=false) %}
  {% if not execute %}
    {{ return('NULL') }}
  {% endif %}
  {% set found = reader.types.get(column, '') if column else 'varchar' %}
  {% set name, kind = modules.re.sub('[(].*[)]', '', found), wanted.partition('(')[0] %}
  {% set scale = modules.re.findall(',([0-9]+)[)]$', found) %}
  {% set scaled = name ~ '(p,s)' if scale else '' %}
  {% set by_type, text = reader.shortcuts.get(kind, {}), reader.shortcuts.text.get(scaled) or reader.shortcuts.text.get(name) %}
  {% set template = found == wanted and by_type.get(reader.same_decimal) or by_type.get(scaled) or by_type.get(name) %}
  {% set type = wanted | upper if kind != wanted else reader.type_names.get(kind, '') %}
  {% if fails and template %}
    {% set template = 'FALSE' if template in reader.exact else '({y} IS NULL AND {x} IS NOT NULL)' %}
  {% elif fails %}
    {% set content = reader.shortcuts.content.get(name) or reader.general.content %}
    {% set template = bloomery.general(reader, 'fails').replace('{x}', content) %}
  {% elif not template and kind in reader.type_names %}
    {% set body = bloomery.general(reader, wanted, type) %}
    {% if text or reader.functions is not none or not reader.binding %}
      {% set template = body.replace('{x}', text or bloomery.general(reader, 'text')) %}
    {% else %}
      {% set template = reader.binding.format(name='_text', value=reader.general.text, body=body.replace('{x}', '_text')) %}
    {% endif %}
  {% endif %}
  {% set values, pieces = {'{x}': x, '{y}': y, '{type}': type}, [] %}
  {% do values.update({'{source_scale}': scale[0]}) if scale %}
  {% set digits = modules.re.findall('[0-9]+', wanted) | map('int') | list %}
  {% do values.update({'{whole_digits}': digits[0] - digits[1], '{scale}': digits[1]}) if digits %}
  {% for piece in modules.re.split('([{](?:x|y|type|whole_digits|scale|source_scale)[}])', template or bloomery.general(reader, wanted)) %}
    {% do pieces.append(values.get(piece, piece.replace('\n', '\n    '))) %}
  {% endfor %}
  {{ return(pieces | join) }}
{% endmacro %}


{# The SQL that takes no shortcut: a call of a function of this session, where there can be one. #}
{% macro general(reader, wanted, type='') %}
  {% set kind, _, digits = wanted.partition('(') %}
  {% set template, function = reader.general[kind], reader.function_names.get(kind) %}
  {% if reader.functions is none or not function %}
    {{ return(template) }}
  {% endif %}
  {% set name = function ~ ('_' ~ digits[:-1].replace(',', '_') if digits else '') %}
  {% if name not in reader.functions %}
    {# An engine may take a column for the parameter of the same name. #}
    {% set holes = {'x': '_quality_text', 'y': '_quality_value'} %}
    {% do reader.functions.setdefault(name, reader.define.format(
      name=name,
      parameters=(reader.parameters[:2 if kind == 'fails' else 1] | join(', ')).format(**holes),
      type=reader.type_names.bool if kind == 'fails' else type or reader.type_names.string,
      body=template.replace('{x}', holes.x).replace('{y}', holes.y).replace('{type}', type),
    )) %}
  {% endif %}
  {{ return(name ~ ('({x}, {y})' if kind == 'fails' else '({x})')) }}
{% endmacro %}


{# Ends a query: one statement defines all the functions that it calls. #}
{% macro define_functions(readers) %}
  {% set statements = {} %}
  {% for reader in readers if reader.functions %}
    {% do statements.update(reader.functions) %}
  {% endfor %}
  {% do run_query(statements.values() | join(';\n')) if statements %}
{% endmacro %}
