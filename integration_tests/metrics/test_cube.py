"""`Target.CUBE`, compiled by Cube's own schema compiler, with its SQL run on DuckDB."""

import json
import os
import subprocess
from pathlib import Path

import duckdb
import pytest

from bloomery import MetricRequest, compile_project, load_project
from tests.metrics import brute_force, consumers, world

pytestmark = pytest.mark.engines

PACKAGE = "@cubejs-backend/schema-compiler@1.7.43"
QUESTIONS = consumers.SHARED_QUESTIONS
AWKWARD_TEXT = '{{ 7*7 }} {% if %} {# #} {CUBE} ${x} `a` "b" f"c" \\n \\ \\{ é\n\tend\\'


@pytest.fixture(scope="module")
def cube(request):
    folder = request.config.cache.mkdir("cube")
    install = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", PACKAGE]
    subprocess.run(install, check=True, capture_output=True)

    def compiled(specs: str, queries: list[dict]) -> dict:
        project = load_project({"specs.yaml": specs})
        artifacts = compile_project(project, target="cube", dialect="duckdb")
        assert not any(mark in each.content for each in artifacts for mark in ("{{", "{%", "{#"))
        files = [{"fileName": each.path, "content": each.content} for each in artifacts]
        result = subprocess.run(
            ["node", Path(__file__).with_name("cube_sql.js")],
            input=json.dumps({"files": files, "queries": queries}),
            env=os.environ | {"NODE_PATH": str(folder / "node_modules")},
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return compiled


def test_cube_gives_our_numbers(cube):
    compiled = cube(world.SPECS, [*map(_query, QUESTIONS)])

    with duckdb.connect() as warehouse:
        warehouse.execute("SET TimeZone = 'UTC'")
        world.load(warehouse.execute)
        for question, (sql, parameters) in zip(QUESTIONS, compiled["statements"], strict=True):
            result = warehouse.sql(sql, params=parameters)
            names = (*question.dimensions, *question.metrics)
            rows = result.select(*(_alias(question, name) for name in names)).fetchall()
            # Cube counts 0 in a group that a filter emptied.
            counts = [name == "odd_lines" for name in question.metrics]
            counts = [False] * len(question.dimensions) + counts
            rows = [
                [v or None if c else v for v, c in zip(row, counts, strict=True)] for row in rows
            ]

            assert consumers.by_group(question, rows) == consumers.expected(question), question


def test_awkward_names_compile_and_descriptions_arrive_unchanged(cube):
    specs = consumers.AWKWARD_NAMES.replace(
        "&sum {", f"&sum {{description: {json.dumps(AWKWARD_TEXT)}, "
    )

    cubes = cube(specs, [{"measures": ["a.year"], "dimensions": ["a.from_dimension"]}])["cubes"]

    descriptions = {m["name"]: m.get("description") for each in cubes for m in each["measures"]}
    assert descriptions["a.x"] == descriptions["where.amount"] == AWKWARD_TEXT


def _query(question: MetricRequest) -> dict:
    cube = _cube(question)
    periods = [name.split("_") for name in question.dimensions if _is_period(name)]
    return {
        "measures": [f"{cube}.{name}" for name in question.metrics],
        "dimensions": [f"{cube}.{name}" for name in question.dimensions if not _is_period(name)],
        "timeDimensions": [
            {"dimension": f"{cube}.{role}_day", "granularity": grain} for role, grain in periods
        ],
    }


def _cube(question: MetricRequest) -> str:
    return brute_force.METRICS[question.metrics[0]].mart


def _is_period(name: str) -> bool:
    return name.startswith(("ordered_", "shipped_"))


def _alias(question: MetricRequest, name: str) -> str:
    return f"{_cube(question)}__" + (name.replace("_", "_day_") if _is_period(name) else name)
