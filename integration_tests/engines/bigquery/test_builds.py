"""Whole builds, evaluated by ZetaSQL, leave the tables that they leave on DuckDB."""

from pathlib import Path

import pytest

from bloomery import LruManifestHydrator, MetricFlowPlanner, MetricRequest
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.compiler import build_project_ir
from bloomery_core.project.steps.assembly import assemble_registry
from bloomery_core.spec import load_project
from integration_tests.days import stories
from integration_tests.engines.bigquery.twins import Twins
from tests.support.engines import connect, marks_for

pytestmark = marks_for("bigquery")

ROOT = Path(__file__).parents[3]
LONG = pytest.mark.long
EITHER_WAY = pytest.mark.parametrize(
    "twins", ["known types", pytest.param("unknown types", marks=LONG)], indirect=True
)


@pytest.fixture
def twins(request):
    with connect("bigquery") as engine:
        yield Twins(engine, knows_types=getattr(request, "param", "") != "unknown types")


def compiled(folder, specs):
    texts = {file.name: file.read_text("utf-8") for file in folder.glob(specs)}
    steps = {f"steps/{file.name}": file.read_text("utf-8") for file in folder.glob("steps/*")}
    return build_project_ir(load_project(texts), steps=assemble_registry(steps, "steps"))


def play(twins):
    """A first build creates the tables, and a second merges into them."""
    assert twins.build() is None
    assert twins.build() is None
    assert twins.replay() is None
    twins.ask_everything()
    twins.analyze_as_reprinted()


@EITHER_WAY
@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=LONG) for each in ("shop", "saas", "events")]
)
def test_a_template_builds_and_answers_alike(twins, name):
    folder = ROOT / "templates" / name / "common"
    twins.load(ir := compiled(folder, "specs/*.yaml"))
    twins.land(
        *(
            f"CREATE TABLE bronze.{seed.stem} AS FROM read_csv('{seed}', all_varchar = true)"
            for seed in folder.glob("seeds/*.csv")
        )
    )
    play(twins)

    planner = MetricFlowPlanner(LruManifestHydrator(DefaultNaming()))
    for metric in ir.metrics:
        request = MetricRequest([metric.name], ["month"])
        ours, theirs = (
            runner.warehouse.fetch(planner.plan(ir, request, dialect=runner.engine.name).sql)
            for runner in reversed(twins.both)
        )
        assert ours == theirs != [], metric.name


SOURCES = {
    "conversions": {
        "items": """(1, 'Tea', 1.5, 0.25::DOUBLE, true, DATE '2025-01-02',
            TIMESTAMP '2025-01-02 03:04:05.6', '{"a": [1.50]}')
        ) t(id, name, price, weight, is_active, listed_on, updated_at, details"""
    },
    "history": {
        "plans": "('a', 'Basic'), ('b', NULL)) t(code, name",
        "prices": "('a', '2025-01-01'), ('a', '2025-02-01')) t(code, since",
    },
    "incremental": {
        "events": """(1, 'sale', '2.50', TIMESTAMP '2025-06-30 12:00:00')
        ) t(id, kind, amount, loaded_at"""
    },
    "marts": {
        "shops": "('s', 'Oslo')) t(code, city",
        "visits": "('v', 's', '2025-01-02', 5), ('w', 'x', NULL, 7))"
        " t(code, shop_code, day, minutes",
    },
    "nested": {
        "orders": r"""(1, '{"address": {"city": "\ud83c\udf0d"}, "lines": [{"quantity": 2}, {}]}')
        ) t(id, body"""
    },
    "row_ids": {
        "payments": """('a', '5', '{"fee": 1}', TIMESTAMP '2025-01-01', 'first', 'r1'),
            ('b', 'abc', '{"fee": "x"}', TIMESTAMP '2025-01-01', 'first', 'r2'),
            ('b', 'abc', '{"fee": "x"}', TIMESTAMP '2025-01-02', 'second', 'r2')
        ) t(id, amount, details, _ingested_at, _load_id, _source_row_id"""
    },
    "rules": {
        "customers": """(1, '2025-01-01', 'a', '30', 'NO'), (1, '2025-01-02', 'a', '31', 'NOR'),
            (2, '2025-01-01', 'a', '-1', 'SE'), (3, '2025-01-01', 'c', 'old', NULL)
        ) t(id, updated_on, email, age, country"""
    },
    "transforms": {
        "sales": """('S1', ' Canceled', '2024-10-27T02:30:00', '250', 'web'),
            ('S2', 'new', NULL, '0', 'test')) t(id, status, sold_at, pence, channel"""
    },
}
FIXTURES = ROOT / "tests/sql/fixtures"


@EITHER_WAY
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(file.stem, marks=() if file.stem in ("nested", "rules") else LONG)
        for file in sorted(FIXTURES.glob("*.yaml"))
    ],
)
def test_a_fixture_builds_alike(twins, name):
    twins.load(compiled(FIXTURES, f"{name}.yaml"))
    tables = SOURCES[name].items()
    twins.land(*(f"CREATE TABLE bronze.{table} AS FROM (VALUES {rows})" for table, rows in tables))
    play(twins)


@LONG
@pytest.mark.parametrize("seed", range(6))
def test_days_of_late_edited_and_deleted_rows_end_alike(twins, seed):
    story = stories.make_story(seed, 3)
    for day in story.days:
        specs = stories.specs(story.name, day.rules) + f"---{stories.CATALOG}" * day.rules.converts
        twins.load(build_project_ir(load_project({"specs.yaml": specs})))
        twins.land(*stories.loading(story.name, day), *stories.loading_rates({story.name: day}))
        is_blocked = twins.build(is_refresh=day.is_refresh, allows_loss=day.allows_loss)
        if day.replay and not is_blocked:
            twins.replay()


@LONG
@pytest.mark.parametrize("dedupe", [False, True])
def test_the_first_of_a_rows_exact_copies_names_its_reject(twins, dedupe):
    ranking = "dedupe: {keep: latest_by, field: id, tie_break: [_source_row_id]}," * dedupe
    entity = f"""{{grain: a row, key: [id], source: items, materialization: incremental_by_key,
        {ranking} unmapped: [$._source_row_id], quarantine: {{retention: 9d}},
        fields: {{id: int, n: int}}}}"""
    specs = f"spec_version: 1\nentities:\n  item: {entity}"
    twins.load(build_project_ir(load_project({"specs.yaml": specs})))
    twins.land(
        "CREATE TABLE bronze.items AS SELECT id, 'x' AS n, 'r' || id AS _source_row_id "
        "FROM range(3) ids(id), range(3) copies"
    )
    assert twins.build() is None
    assert twins.replay() is None
    rejects = "SELECT _quality_row FROM silver.item__ledger WHERE _quality_outcome = 'quarantined'"
    assert sorted(twins.duckdb.warehouse.fetch(rejects)) == [("r0",), ("r1",), ("r2",)]
