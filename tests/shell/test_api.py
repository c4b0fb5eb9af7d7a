import importlib
import pkgutil
import subprocess
import sys

import pytest

import bloomery
import bloomery.errors
import bloomery.targets.emitters
import bloomery_core
from bloomery.errors import BloomeryError, EmitError

SPECS = {"a": "spec_version: 1\nentities: {a: {grain: a, key: [id], source: s, fields: {id: int}}}"}


def test_compiling_for_either_host_loads_no_host():
    script = f"""
import sys, bloomery
assert "sqlglot" not in sys.modules
for target in bloomery.Target.DBT, "sqlmesh":
    assert bloomery.compile_project(bloomery.load_project({SPECS}), target=target, dialect="trino")
assert not {{"dbt", "sqlmesh", "metricflow", "duckdb"}} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_every_listed_name_resolves():
    assert [name for name in bloomery.__all__ if getattr(bloomery, name) is None] == []
    assert not hasattr(bloomery, "no_such_name")


def test_every_error_of_the_core_is_public():
    for module in pkgutil.walk_packages(bloomery_core.__path__, "bloomery_core."):
        if module.name.endswith("errors"):
            importlib.import_module(module.name)

    def family(kind):
        return {kind}.union(*map(family, kind.__subclasses__()))

    in_core = (
        kind for kind in family(BloomeryError) if kind.__module__.startswith("bloomery_core")
    )
    names = {kind.__name__ for kind in in_core if not kind.__name__.startswith("_")}
    assert names - set(bloomery.errors.__all__) == set()


def test_a_registered_emitter_is_a_target(monkeypatch):
    monkeypatch.setattr(bloomery.targets.emitters, "_registered", {})

    class Listing:
        name = "listing"

        def emit(self, ir, ctx):
            kind = bloomery.ArtifactKind.CONFIG
            return (bloomery.EmittedArtifact.create(path="a", content=ctx.fingerprint, kind=kind),)

    project = bloomery.load_project(SPECS)
    with pytest.raises(EmitError, match="unknown target"):
        bloomery.compile_project(project, target="listing", dialect="duckdb")
    bloomery.register_emitter(Listing())
    [artifact] = bloomery.compile_project(project, target="listing", dialect="duckdb")
    assert artifact.content == bloomery.project_fingerprint(bloomery.build_project_ir(project))
    with pytest.raises(EmitError, match="already"):
        bloomery.register_emitter(Listing())
