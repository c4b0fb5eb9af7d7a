"""A warm metric plan with a new filter value: against the peer, and at ten times the size."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Result
from benchmarks.workload import write_specs

# It uses only the API that both products have. The folders take turns, in one process.
_PLANS = """
import itertools, pathlib, sys, time
import bloomery as b

def load(folder):
    texts = {path.stem: path.read_text() for path in pathlib.Path(folder).glob("*.yaml")}
    catalog = b.load_catalog(texts.pop("catalog"))
    return b.build_project_ir(b.load_project(texts), catalog)

projects = [load(folder) for folder in sys.argv[1:]]
planner = b.MetricFlowPlanner(b.LruManifestHydrator(b.DefaultNaming()))
values = (f"value {n}" for n in itertools.count())

def milliseconds_a_plan(ir):
    start, plans = time.process_time(), 0
    while (spent := time.process_time() - start) < 0.2:
        wanted = b.Predicate("d1_f0", b.Op.EQ, (next(values),))
        request = b.MetricRequest(("sum0", "count0"), ("booked_month", "f12"), (wanted,))
        assert wanted.values[0] in planner.plan(ir, request, dialect="duckdb").sql
        plans += 1
    return spent * 1000 / plans

rounds = [[*map(milliseconds_a_plan, projects)] for _ in range(15)]  # the first only warms up
print(*map(min, zip(*rounds)))
"""


def measure(scratch: Path, peer: Path) -> Iterator[Result]:
    """The peer gets 20 entities, which favours it: it needs many minutes to load 100."""
    few, hundred, thousand = (write_specs(n, scratch / f"specs{n}") for n in (20, 100, 1000))
    ours, grown = _milliseconds(Path(sys.executable), hundred, thousand)
    [theirs] = _milliseconds(peer, few)
    yield Result("a warm metric plan at 100 entities, against the peer", ours, theirs, 1 / 20, "ms")
    yield Result("the same, against 1 ms", ours, 1, 1, "ms")
    yield Result("the same at 1,000 entities, against 100", grown, ours, 1.5, "ms")


def _milliseconds(python: Path, *specs: Path) -> list[float]:
    # From the repository's root, either Python would import our package.
    printed = subprocess.check_output([python, "-c", _PLANS, *specs], cwd=specs[0])
    return [*map(float, printed.split())]
