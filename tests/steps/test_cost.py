import subprocess
import sys

from tests.steps.projects import TRIP

COMPILE = """
import sys, bloomery
project = bloomery.load_project({"specs": sys.stdin.read()})
for target in ("dbt", "sqlmesh"):
    bloomery.compile_project(project, target=target, dialect="duckdb")
print(*sorted(name for name in sys.modules if name.startswith(("bloomery_core.steps.", "pyarrow"))))
"""


def test_a_project_without_steps_loads_only_the_empty_registry():
    result = subprocess.run(
        [sys.executable, "-c", COMPILE], input=TRIP, capture_output=True, text=True
    )
    assert result.stdout.split() == ["bloomery_core.steps.registry"], result.stderr
