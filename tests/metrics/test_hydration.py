import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from bloomery import (
    DefaultNaming,
    LruManifestHydrator,
    MetricFlowPlanner,
    MetricRequest,
    compile_project,
    load_project,
    project_fingerprint,
)
from bloomery.errors import PlannerError
from bloomery_core.metrics.exports import library
from tests.metrics.questions import question
from tests.metrics.world import compiled, world_ir

SPECS = """
spec_version: 1
entities:
  sale: {grain: one row per sale, key: [id], source: sales, fields: {id: int, day: date}}
---
metrics_version: 1
metrics:
  sales: {grain: sale, additivity: additive, agg: count, expr: id}
---
marts_version: 1
marts:
  sold: {grain: sale, base: sale, flatten: [{date: day, role: sold}], measures: [sales]}
"""


def metrics_in(lookup) -> list[str]:
    return [metric.name for metric in lookup.semantic_manifest.metrics]


def test_an_edit_is_a_miss_and_the_oldest_project_is_evicted():
    hydrator = LruManifestHydrator(DefaultNaming(), max_entries=1)
    planner, request = MetricFlowPlanner(hydrator), MetricRequest(("sales",))
    versions = (SPECS, SPECS, SPECS.replace("agg: count", "agg: max"), SPECS)

    plans = [planner.plan(compiled(specs), request, dialect="duckdb") for specs in versions]

    assert ["MAX(" in plan.sql for plan in plans] == [False, False, True, False]
    assert (hydrator.hits, hydrator.misses, hydrator.hit_rate) == (1, 3, 0.25)


def test_a_miss_takes_the_stored_manifest_if_there_is_one():
    renamed = load_project({"specs.yaml": SPECS.replace("sales", "stored")})
    (artifact,) = compile_project(renamed, target="metricflow", dialect="duckdb")
    ir, asked = compiled(SPECS), []

    def fetch(key):
        asked.append(key.spec_fingerprint)
        return artifact.content.encode()

    stored = LruManifestHydrator(DefaultNaming(), fetch_l2=fetch, prewarm=True)
    rebuilt = LruManifestHydrator(DefaultNaming(), fetch_l2=lambda key: None)

    assert stored.get(ir) is stored.get(ir)
    assert (metrics_in(stored.get(ir)), metrics_in(rebuilt.get(ir))) == (["stored"], ["sales"])
    assert asked == [project_fingerprint(ir)]


def test_threads_share_a_planner_and_each_cold_miss_fetches(planner):
    all_missed = Barrier(4, timeout=60)

    def fetch(key):
        all_missed.wait()

    def plans(using):
        asked = map(question, range(16))
        return [using.plan(world_ir(), r, dialect="postgres", policy=p) for r, p in asked]

    shared = MetricFlowPlanner(LruManifestHydrator(DefaultNaming(), fetch_l2=fetch))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(plans, [shared] * 4))

    assert results == [plans(planner)] * 4


def test_planning_needs_no_metricflow(pytestconfig):
    script = """
import sys
from bloomery import *
from tests.metrics import questions, world
planner = MetricFlowPlanner(LruManifestHydrator(DefaultNaming()))
for seed in range(16):
    planner.plan(world.world_ir(), questions.question(seed)[0], dialect="duckdb")
assert not any(name.startswith("metricflow") for name in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, check=True)


def test_without_metricflow_only_the_manifest_is_refused(monkeypatch):
    monkeypatch.setattr(library, "metricflow_version", lambda: "")
    hydrator, ir = LruManifestHydrator(DefaultNaming()), compiled(SPECS)

    plan = MetricFlowPlanner(hydrator).plan(ir, MetricRequest(("sales",)), dialect="duckdb")

    assert plan.marts == ("sold",)
    with pytest.raises(PlannerError, match=r"extra \[metrics\]"):
        hydrator.get(ir)


def test_plans_and_semantic_layers_are_the_same_under_any_hash_seed(pytestconfig):
    script = """
from bloomery import *
from tests.metrics import questions, world
planner = MetricFlowPlanner(LruManifestHydrator(DefaultNaming()))
for seed in range(16):
    print(planner.plan(world.world_ir(), questions.question(seed)[0], dialect="trino"))
for target in ("cube", "metricflow"):
    print(compile_project(load_project({"specs": world.SPECS}), target=target, dialect="postgres"))
"""
    command, root = [sys.executable, "-c", script], pytestconfig.rootpath
    first, second = (
        subprocess.check_output(command, cwd=root, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )

    assert first == second
