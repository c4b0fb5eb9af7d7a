"""Text that means something to SQL, Jinja, YAML or HTML goes into each spec string that takes
any text, and comes out of every consumer unchanged."""

import csv
import io
import json
import os
import random
import re
from datetime import date
from itertools import cycle

import pytest
import yaml

from integration_tests.harness.cases import assert_rows

PIECES = [
    *("{{", "}}", "{%", "%}", "{#", "#}", "{", "${", "@", "@@", "@{x}", "@start_ds"),
    *("'", '"', "`", "\\", ";", "--", "/*", "*/", "%s", "$$", "?", ":a"),
    *(": ", " #", "\n", "\t", " ", "</script>", "<!--", "&amp;", "é", "😀"),
]
MACRO = """
{ref: suffixed, version: 1, kind: sql_macro, determinism: pure, runtime_lock: x,
 accepts: {x: string}, parameters: {end: {type: string}},
 outputs: {value: {grain: row, key: [x], produces: {x: {type: string}}}}}
"""
SEED = int(os.environ.get("BLOOMERY_TEXT_SEED", "0"))


def awkward(seed):
    """Together, the texts hold every piece."""
    pieces = PIECES * 2
    random.Random(seed).shuffle(pieces)
    return ["".join(["x", *pieces[start::4], "y"]) for start in range(4)]


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def as_step(key):
    return "['" + re.sub(r"['\\]", r"\\\g<0>", key) + "']"


def as_name(text):
    """Without what no table's name holds, and what SQLMesh is documented to refuse in a name."""
    return re.sub(r"[.\n\t@{]", "", text)


def identifier(name):
    return '"' + name.replace('"', '""') + '"'


def catalog(texts):
    fields = {
        f"cooked{n}": {"entity": f"note{n}", "type": "string", "id": text, "description": text}
        | {"recipes": [{"id": text, "requires": ["x"], "expr": f"x || {quoted(text)}"}]}
        for n, text in enumerate(texts)
    }
    document = {"catalog_version": 1, "vertical": texts[0], "canonical_fields": fields}
    return document | {"fx_rates": {"relation": "rates", **rate_columns(texts)}}


def rate_columns(texts):
    keys = ("from", "to", "rate", "valid_from", "valid_to")
    return {key: key + as_name(text) for key, text in zip(keys, cycle(texts))}


def documents(n, text):
    literal, step = quoted(text), as_step(text)
    pattern = re.sub(r"[\\{}$*?]", r"\\\g<0>", text)
    time_format = re.sub(r"\s+", " ", text).replace("%", "%%") + "%Y-%m"
    about = {"description": text, "owner": text}

    def chain(*links):
        return {"type": "string", "from": "$.said", "transform": list(links)}

    in_set = {"rule": "in_set", "values": [text], "on_fail": "quarantine"}
    matches = {"rule": "pattern", "regex": pattern, "on_fail": "flag"}
    fields = {
        "id": "int",
        "day": "date",
        "said": {"type": "string", "description": text, "quality": [in_set, matches]},
        "constant": {"type": "string", "value": text},
        "computed": {"type": "string", "expr": literal, "assert": {"enum": [text]}},
        "filled": chain({"nullif": text}, {"coalesce": text + "!"}),
        "mapped": chain({"enum_map": [text, text + "!"]}),
        "replaced": chain({"replace": [text, text + "!"]}),
        "stripped": chain({"concat": text + "!"}, {"strip_prefix": text}),
        "part": chain({"concat": "!"}, {"split_part": [text, 2]}),
        "cut": chain({"concat": "!" + text}, {"strip_suffix": text}),
        "found": chain({"concat": "!"}, {"regex_extract": [f"({pattern}!)", 1]}),
        "keyed": {"type": "string", "from": f"$.body{step}"},
        "dug": chain({"json_path": f"${step}"}, "to_string") | {"from": "$.body"},
        "named": {"type": "string", "from": "$" + as_step(as_name(text))},
        "dated": {"type": "date", "from": "$.stamp", "transform": [{"parse_date": time_format}]},
        "euros": {"type": "decimal(9,2)", "from": "$.id", "currency_in": "USD"}
        | {"transform": [{"to_decimal": [9, 2]}, {"convert": ["USD", "EUR", "day"]}]},
        "called": {"type": "string", "step": "suffixed@1", "from": {"x": "$.said"}}
        | {"parameters": {"end": text}},
        "cooked": {"type": "string", "canonical": f"cooked{n}", "recipe": text}
        | {"from": {"x": "$.said"}},
    }
    entity = {
        "grain": text,
        "key": ["id"],
        "source": as_name(text),
        "grants": {"select": [text]},
        "tags": [text],
        "exclude": [{"from": "$.said", "op": "eq", "values": [text + "?"]}],
        "quarantine": {"retention": "1d"},
        "quality": [
            {"rule": "expression", "name": "same", "expr": f"said = {literal}", "on_fail": "flag"}
        ],
        "fields": fields,
    }
    metric = {"grain": f"note{n}", "agg": "sum", "expr": "id", "additivity": "additive"}
    metric["id"] = text
    metric["filter"] = [{"dimension": "said", "op": "eq", "values": [text]}]
    mart = {"grain": f"note{n}", "base": f"note{n}", "measures": [f"total{n}"]}
    alike = {"agg": "count", "expr": "id", "where": f"said = {literal}"}
    summary = {"summarize": f"self{n}", "columns": {"alike": alike}}
    mart["flatten"] = [{"date": "day", "role": "noted"}, summary]
    link = {"name": f"self{n}", "from": f"note{n}", "to": f"note{n}", "via": {"id": "id"}}
    link["cardinality"] = "many_to_one"
    exposure = {"kind": ("ml", "notebook", "application", "analysis")[n], "owner": text}
    exposure |= {"url": f"https://example.com/{text}", "depends_on": {"marts": [f"notes{n}"]}}
    yield {"spec_version": 1, "entities": {f"note{n}": entity | about}, "relationships": [link]}
    yield {"metrics_version": 1, "metrics": {f"total{n}": metric | about}}
    yield {"marts_version": 1, "marts": {f"notes{n}": mart | about}}
    yield {"exposures_version": 1, "exposures": {f"report{n}": exposure}}


def as_yaml(specs):
    return yaml.safe_dump_all(specs, allow_unicode=True, default_style='"')


@pytest.fixture
def texts(project):
    texts = awkward(SEED)
    for n, text in enumerate(texts):
        project.write(f"specs/{text.replace('/', '')}.yaml", as_yaml(documents(n, text)))
    project.write_specs(as_yaml([catalog(texts)]))
    project.write("steps/suffixed.yaml", MACRO)
    project.write("steps/suffixed.sql", ":x || :end")
    for text in texts:
        said, body = quoted(text), quoted(json.dumps({text: text}))
        name = identifier(as_name(text))
        project.sql(
            f"create table bronze.{name} as select *, said as {name}, {body} as body, "
            rf"regexp_replace({said}, '\s+', ' ', 'g') || '2024-03' as stamp, "
            "date '2024-01-01' as day from (values "
            f"(7, {said}), (8, {said} || '?'), (9, {said} || '!')) t(id, said)"
        )
    columns = ", ".join(map(identifier, rate_columns(texts).values()))
    project.sql(
        "create schema silver; create table silver.rates as "
        f"from (values ('USD', 'EUR', 0.5, date '2024-01-01', null::date)) t({columns})"
    )
    return texts


def test_awkward_text_comes_out_unchanged(project, texts):
    project.build().ok()
    for n, text in enumerate(texts):
        assert_in_warehouse(project, n, text)
        where = json.dumps({"said": {"$eq": text}})
        answer = project.bloomery(
            "query", "--metrics", f"total{n}", "--by", "said", "--where", where, "--format", "csv"
        )
        assert list(csv.reader(io.StringIO(answer.ok().stdout)))[1:] == [[text, "7"]]
    if project.host == "dbt":
        assert_in_manifest(project, texts)
        assert_in_page(project, texts)
        assert_in_cubes(project, texts)


def assert_in_warehouse(project, n, text):
    columns = "said, constant, computed, filled, mapped, replaced, stripped, part, _quality_ok"
    expected = [[*[text] * 3, *[text + "!"] * 4, "!", True]]
    assert_rows(project.sql(f"select {columns} from silver.note{n}"), expected)
    columns = "cut, found, keyed, dug, named, called, cooked"
    expected = [[*[text + "!"] * 2, *[text] * 3, *[text * 2] * 2]]
    assert_rows(project.sql(f"select {columns} from silver.note{n}"), expected)
    assert project.sql(f"select dated, euros from silver.note{n}") == [(date(2024, 3, 1), 3.5)]
    assert project.sql(f"select alike from gold.mart_notes{n}") == [(1,)]
    assert project.sql(f"select raw ->> 'said' from silver.note{n}__reject") == [(text + "!",)]
    comments = project.sql(
        f"select comment from duckdb_tables() where table_name in ('note{n}', 'mart_notes{n}') "
        "union all "
        f"select comment from duckdb_views() where view_name in ('note{n}', 'mart_notes{n}') "
        "union all "
        f"select comment from duckdb_columns() where table_name = 'note{n}' "
        "and column_name = 'said'"
    )
    assert comments == [(text,)] * 3


def assert_in_manifest(project, texts):
    manifest = json.loads((project.root / "target/manifest.json").read_text(encoding="utf-8"))
    for n, text in enumerate(texts):
        model = manifest["nodes"][f"model.bloomery.note{n}"]
        exposure = manifest["exposures"][f"exposure.bloomery.report{n}"]
        assert (model["description"], model["meta"]["owner"], model["tags"]) == (text, text, [text])
        assert text in exposure["owner"].values()
        assert exposure["url"] == f"https://example.com/{text}"
        assert manifest["metrics"][f"metric.bloomery.total{n}"]["description"] == text


def assert_in_cubes(project, texts):
    """Cube's own compiler reads these escapes in `metrics/test_cube.py`, which needs Node."""
    project.bloomery("compile", "--target", "cube", "--out", "cube").ok()
    for n, text in enumerate(texts):
        written = (project.root / f"cube/model/cubes/notes{n}.yml").read_text(encoding="utf-8")
        assert not re.search(r"\{[{%#]|\$\{|`", written)
        [cube] = yaml.safe_load(written)["cubes"]
        [measure] = cube["measures"]
        for escaped in (cube["description"], measure["description"]):
            assert re.sub(r"\\x(..)", lambda found: chr(int(found[1], 16)), escaped) == text
        total = f"select sum({measure['sql'].replace('{CUBE}', 't')}) from {cube['sql_table']} t"
        assert project.sql(total) == [(7,)]


def assert_in_page(project, texts):
    project.bloomery("docs", "--out", "site").ok()
    page = (project.root / "site/index.html").read_text(encoding="utf-8")
    [data] = re.findall(r'<script[^>]*type="application/json"[^>]*>(.*?)</script>', page, re.DOTALL)
    cards = json.loads(data)["cards"]
    shown = [each["description"] for card in cards for each in (card, *card["rows"])]
    # The entity, its field, the canonical field, the mart and the metric.
    assert [shown.count(text) for text in texts] == [5] * 4
