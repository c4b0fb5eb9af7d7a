"""A host's own start with 100 entities, against the same models committed as plain files."""

import shutil
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.measuring import Cost, Result, best, new_project, run
from benchmarks.workload import write_specs

_COMMANDS = {
    "dbt": ("dbt", "parse"),
    "sqlmesh": ("python", "-c", "from sqlmesh import Context; Context(paths='.')"),
}


def measure(scratch: Path, peer: Path) -> Iterator[Result]:
    for host in _COMMANDS:
        yield from _measure_host(scratch / host, host)


def _measure_host(folder: Path, host: str) -> Iterator[Result]:
    live, plain = new_project(folder / "live", host), folder / "plain"
    mapping = write_specs(100, live / "specs") / "map_e0.yaml"
    original, bounds = mapping.read_text(), count(1)
    export = partial(run, "bloomery", "compile", live, "--target", host, "--out", plain)
    load_live, load_plain = (partial(run, *_COMMANDS[host], cwd=root) for root in (live, plain))

    def edit_and_load() -> Cost:
        mapping.write_text(original.replace("min: 0", f"min: -{next(bounds)}"))
        export()
        return load_live()

    export()
    if host == "dbt":
        shutil.copy(live / "profiles.yml", plain)
    best(load_live, load_plain, repeats=1)  # fills the hosts' caches
    ours, theirs = best(load_live, load_plain)
    yield Result(f"{host} loads unchanged specs", ours.seconds, theirs.seconds, 1.1)
    ours, theirs = best(edit_and_load, load_plain)
    yield Result(f"{host} loads after one entity is edited", ours.seconds, theirs.seconds, 1.3)
