"""The package is never stale, and is compiled only when something has changed."""

import errno
import os
from pathlib import Path

import pytest

from bloomery_core import folder
from bloomery_core.errors import EmitError
from bloomery_dbt.emitter import DbtEmitter
from bloomery_dbt.package_folder import PackageFolder

SPECS = """
spec_version: 1
entities:
  city:
    grain: one row per city
    key: [id]
    source: cities
    fields: {id: int, name: {type: string, transform: [lower]}}
"""
MODEL = "models/silver/city/city__staged.sql"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/city.yaml").write_text(SPECS)
    (tmp_path / "bloomery.yaml").write_text("schema_prefix: {ci: ci}")
    return PackageFolder(tmp_path, "dbt_packages")


@pytest.fixture
def compiles(monkeypatch):
    """One entry for each time that the emitter runs."""
    calls, emit = [], DbtEmitter.emit
    monkeypatch.setattr(DbtEmitter, "emit", lambda *args: calls.append(1) or emit(*args))
    return calls


def refreshed(package, engine="duckdb", target="dev"):
    with package.locked():
        package.refresh(engine, target)
    return contents(package)


def contents(package):
    home = package.root / "dbt_packages/bloomery"
    files = (path for path in home.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(home).as_posix(): path.read_text() for path in files}


def edit_unseen(path, old, new):
    """An edit that keeps the file's size and time."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def test_unchanged_specs_are_not_compiled_again(package, compiles):
    assert refreshed(package) == refreshed(package)
    assert len(compiles) == 1


def test_an_edit_that_keeps_size_and_time_is_seen(package):
    assert "UPPER(" not in refreshed(package)[MODEL]
    edit_unseen(package.root / "specs/city.yaml", "lower", "upper")
    assert "UPPER(" in refreshed(package)[MODEL]


def test_an_edit_rewrites_only_its_own_files(package):
    (package.root / "specs/town.yaml").write_text(SPECS.replace("cit", "town"))
    before = refreshed(package)
    edit_unseen(package.root / "specs/city.yaml", "lower", "upper")
    changed = {name for name, text in refreshed(package).items() if text != before[name]}
    assert changed == {MODEL, "fingerprint.txt", ".bloomery-files.json"}


def test_another_engine_or_target_gets_its_own_package(package):
    first = refreshed(package)
    assert refreshed(package, engine="postgres")[MODEL] != first[MODEL]
    assert "schema: ci_silver" in refreshed(package, target="ci")["models/silver/city/city.yml"]
    assert refreshed(package) == first


def test_a_change_of_a_step_or_of_the_product_compiles_again(package, compiles, monkeypatch):
    refreshed(package)
    (package.root / "steps").mkdir()
    (package.root / "steps/helpers.py").write_text("RATE = 1")
    refreshed(package)
    monkeypatch.setattr(folder, "_product_digest", lambda: "another release")
    refreshed(package)
    assert len(compiles) == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: edit_unseen(state / "dbt" / MODEL, "LOWER", "UPPER"),
        lambda state: (state / "dbt" / MODEL).unlink(),
        lambda state: (state / "dbt/models/silver/stray.sql").write_text("select 1"),
        lambda state: (state / "dbt/.bloomery-files.json").write_text("{"),
        lambda state: (state / "dbt.stamp").write_bytes(b"\xff\x00"),
        lambda state: (state / "dbt").rename(state / "elsewhere"),
    ],
    ids=["edited", "missing", "stray", "ledger", "stamp", "gone"],
)
def test_a_damaged_package_is_mended(package, damage):
    whole = refreshed(package)
    damage(package.root / ".bloomery")
    assert refreshed(package) == whole


def test_it_needs_no_symbolic_links(package, monkeypatch):
    def refuse(*args, **options):
        raise OSError(errno.EPERM, "no links here")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    refreshed(package)
    edit_unseen(package.root / "specs/city.yaml", "lower", "upper")
    assert "UPPER(" in refreshed(package)[MODEL]


def test_a_full_disk_leaves_the_last_good_package(package, monkeypatch):
    def refuse(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    good = refreshed(package)
    edit_unseen(package.root / "specs/city.yaml", "lower", "upper")
    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", refuse)
        with pytest.raises(EmitError, match="No space"):
            refreshed(package)
    assert contents(package) == good
    assert "UPPER(" in refreshed(package)[MODEL]
