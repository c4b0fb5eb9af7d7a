"""A model's SQL is parsed only when it is needed, and SQLMesh's answers stay the same."""

import json
import shutil

import pytest

SPECS = """
spec_version: 1
entities:
  tag:
    grain: one row per tag
    key: [id]
    source: tags
    fields: {id: int, label: {type: string, transform: [trim]}}
  visit:
    grain: one row per visit
    key: [id]
    source: visits
    materialization: incremental_by_key
    scd: type2
    fields: {id: int, pages: int}
"""
COUNT_PARSED = """
import os
os.environ["MAX_FORK_WORKERS"] = "1"
from sqlmesh import Context

context = Context(paths=".")
prod = context.state_reader.get_environment("prod")
stored = [each.node for each in context.state_reader.get_snapshots(prod.snapshots).values()]
texts = [
    text
    for model in (*context.models.values(), *stored)
    if model.is_sql
    for text in (
        model.query_,
        *(model.pre_statements_ or ()),
        *(model.post_statements_ or ()),
        *(audit.query_ for audit in model.audit_definitions.values()),
    )
]
print(len(texts), sum(text._parsed is not None for text in texts))
"""
LIST_RENDERED = """
import os
os.environ["MAX_FORK_WORKERS"] = "1"
from sqlmesh import Context
from sqlmesh.core.model import SqlModel

rendered, render = set(), SqlModel.render_query
SqlModel.render_query = lambda model, **how: rendered.add(model.name) or render(model, **how)
context = Context(paths=".")
context.render("silver.tag")
print(*sorted(rendered - {"blank.model"}))
"""
ANSWERS = """
import json, sys
from bloomery_sqlmesh import loader
if sys.argv[1] == "eager":
    loader.deferred, loader.install_hooks = lambda model: model, lambda: None
from sqlmesh import Context
from sqlmesh.core.lineage import column_dependencies

Context(paths=".")
context = Context(paths=".")  # from the cache
plan = context.plan_builder(skip_tests=True).build()
changed = {each.name: each.change_category.name for each in plan.new_snapshots}
print(json.dumps({
    "fingerprints": {name: each.identifier for name, each in context.snapshots.items()},
    "inputs": {name: sorted(model.full_depends_on) for name, model in context.models.items()},
    "changed": changed,
    "diff": plan.context_diff.text_diff(context.get_model("silver.tag__staged").fqn),
    "rendered": context.render("silver.tag__staged", execution_time="2024-01-01").sql(),
    "lineage": {
        name: sorted(columns)
        for name, columns in column_dependencies(context, "silver.tag", "label").items()
    },
}))
"""


@pytest.fixture
def built(project):
    project.write_specs(SPECS)
    project.sql("create table bronze.tags as select 1 id, ' a ' as label")
    project.sql("create table bronze.visits as select 1 id, 2 pages")
    project.build().ok()
    return project


def last_line(project, script, *arguments):
    project.write("script.py", script)
    return project.run(project.root / "script.py", *arguments).ok().stdout.splitlines()[-1]


def test_a_warm_start_parses_no_sql_of_the_project_or_of_the_state(built):
    shutil.rmtree(built.root / ".cache/snapshot")  # as on a machine that did not make the plan
    texts, parsed = map(int, last_line(built, COUNT_PARSED).split())
    assert texts > 10
    assert parsed == 0


def test_a_cold_start_renders_only_what_is_asked_for(project):
    project.write_specs(SPECS)
    assert last_line(project, LIST_RENDERED) == "silver.tag"


def test_plans_renders_and_lineage_are_those_of_models_that_are_not_deferred(built):
    built.edit("[trim]", "[trim, upper]")
    lazy = json.loads(last_line(built, ANSWERS, "lazy"))
    shutil.rmtree(built.root / ".cache")
    eager = json.loads(last_line(built, ANSWERS, "eager"))

    diff = lazy.pop("diff")
    assert any(line.startswith("+") and "UPPER(" in line for line in diff.splitlines())
    del eager["diff"]  # it also shows that the stored model declared its descriptions
    assert lazy == eager
    assert lazy["changed"]['"warehouse"."silver"."tag__staged"'] == "BREAKING"
    assert not any("visit" in name for name in lazy["changed"])
    assert lazy["lineage"] == {'"warehouse"."silver"."tag__staged"': ["label"]}
