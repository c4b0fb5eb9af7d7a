"""Text that means something to SQL, Jinja, YAML or HTML goes into each spec string that takes
any text, and comes out of every consumer unchanged."""

import csv
import io
import json
import os
import random
import re

import pytest
import yaml

from integration_tests.harness.cases import assert_rows

PIECES = [
    *("{{", "}}", "{%", "%}", "{#", "#}", "{", "${", "@", "@@", "@{x}", "@start_ds"),
    *("'", '"', "`", "\\", ";", "--", "/*", "*/", "%s", "$$", "?", ":a"),
    *(": ", " #", "\n", "\t", " ", "</script>", "<!--", "&amp;", "é", "😀"),
]
SEED = int(os.environ.get("BLOOMERY_TEXT_SEED", "0"))


def awkward(seed):
    """Together, the texts hold every piece."""
    pieces = PIECES * 2
    random.Random(seed).shuffle(pieces)
    return ["".join(["x", *pieces[start::4], "y"]) for start in range(4)]


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def documents(n, text):
    literal = quoted(text)
    about = {"description": text, "owner": text}

    def chain(*links):
        return {"type": "string", "from": "$.said", "transform": list(links)}

    in_set = {"rule": "in_set", "values": [text], "on_fail": "quarantine"}
    fields = {
        "id": "int",
        "day": "date",
        "said": {"type": "string", "description": text, "quality": [in_set]},
        "constant": {"type": "string", "value": text},
        "computed": {"type": "string", "expr": literal, "assert": {"enum": [text]}},
        "filled": chain({"nullif": text}, {"coalesce": text + "!"}),
        "mapped": chain({"enum_map": [text, text + "!"]}),
        "replaced": chain({"replace": [text, text + "!"]}),
        "stripped": chain({"concat": text + "!"}, {"strip_prefix": text}),
        "part": chain({"concat": "!"}, {"split_part": [text, 2]}),
    }
    entity = {
        "grain": text,
        "key": ["id"],
        "source": f"notes{n}",
        "tags": [text],
        "exclude": [{"from": "$.said", "op": "eq", "values": [text + "?"]}],
        "quarantine": {"retention": "1d"},
        "quality": [
            {"rule": "expression", "name": "same", "expr": f"said = {literal}", "on_fail": "flag"}
        ],
        "fields": fields,
    }
    metric = {"grain": f"note{n}", "agg": "sum", "expr": "id", "additivity": "additive"}
    metric["filter"] = [{"dimension": "said", "op": "eq", "values": [text]}]
    mart = {"grain": f"note{n}", "base": f"note{n}", "measures": [f"total{n}"]}
    mart["flatten"] = [{"date": "day", "role": "noted"}]
    exposure = {"kind": ("ml", "notebook", "application", "analysis")[n], "owner": text}
    exposure |= {"url": f"https://example.com/{text}", "depends_on": {"marts": [f"notes{n}"]}}
    yield {"spec_version": 1, "entities": {f"note{n}": entity | about}}
    yield {"metrics_version": 1, "metrics": {f"total{n}": metric | about}}
    yield {"marts_version": 1, "marts": {f"notes{n}": mart | about}}
    yield {"exposures_version": 1, "exposures": {f"report{n}": exposure}}


@pytest.fixture
def texts(project):
    texts = awkward(SEED)
    specs = [document for each in enumerate(texts) for document in documents(*each)]
    project.write_specs(yaml.safe_dump_all(specs, allow_unicode=True, default_style='"'))
    for n, text in enumerate(texts):
        said = quoted(text)
        project.sql(
            f"create table bronze.notes{n} as select *, date '2024-01-01' as day from (values "
            f"(7, {said}), (8, {said} || '?'), (9, {said} || '!')) t(id, said)"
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


def assert_in_warehouse(project, n, text):
    columns = "said, constant, computed, filled, mapped, replaced, stripped, part, _quality_ok"
    expected = [[*[text] * 3, *[text + "!"] * 4, "!", True]]
    assert_rows(project.sql(f"select {columns} from silver.note{n}"), expected)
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


def assert_in_page(project, texts):
    project.bloomery("docs", "--out", "site").ok()
    page = (project.root / "site/index.html").read_text(encoding="utf-8")
    [data] = re.findall(r'<script[^>]*type="application/json"[^>]*>(.*?)</script>', page, re.DOTALL)
    cards = json.loads(data)["cards"]
    shown = [each["description"] for card in cards for each in (card, *card["rows"])]
    assert [shown.count(text) for text in texts] == [4] * 4  # entity, field, mart and metric
