"""No cache serves a stale model."""

import os

import pytest

SPECS = """
spec_version: 1
entities:
  tag:
    grain: one row per tag
    key: [id]
    source: tags
    fields: {id: int, label: {type: string, value: aaaa}}
"""
RENDER = ("render", "silver.tag__staged")


@pytest.fixture
def cached(project):
    project.write_specs(SPECS)
    assert "'aaaa'" in rendered(project)
    return project


def rendered(project, *options):
    return project.run("sqlmesh", *options, *RENDER).ok().stdout


def test_an_edit_that_keeps_size_and_time_is_seen(cached):
    path = cached.root / "specs/case.yaml"
    before = path.stat()
    cached.edit("aaaa", "bbbb")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "'bbbb'" in rendered(cached)


def test_a_damaged_cache_is_rebuilt(cached):
    entries = [path for path in (cached.root / ".cache").rglob("*") if path.is_file()]
    assert any(path.parent.name == "bloomery" for path in entries)
    for path in entries:
        path.write_bytes(path.read_bytes()[:40])
    assert "'aaaa'" in rendered(cached)


def test_a_new_setting_or_catalog_is_seen(cached):
    cached.edit("warehouse.duckdb", "elsewhere.duckdb", "config.py")
    assert '"elsewhere"."bronze"."tags"' in rendered(cached)
    cached.write("bloomery.yaml", "schema_prefix: dev")
    cached.run("sqlmesh", "render", "dev_silver.tag").ok()


def test_two_commands_at_once(project):
    project.write_specs(SPECS)
    commands = {name: project.start("sqlmesh", "dag", name) for name in ("one.html", "two.html")}
    for name, command in commands.items():
        output, _ = command.communicate()
        assert command.returncode == 0, output
        assert "tag__staged" in (project.root / name).read_text()
