"""A compile that starts from what another process kept gives what a cold one gives."""

import os
import random

import pytest

from bloomery.targets.compile import folder_artifacts
from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.reuse import Memory
from bloomery_core.project import folder, kept_entities
from bloomery_core.project.folder import read_folder
from bloomery_core.resolve import entities
from bloomery_core.spec import outlines
from tests.editing.project import FILES, folder_of, write_project
from tests.editing.test_reuse import EDITS, SWAPS, assert_alike, edited, moved, spelled_out, swapped

ENTITY = """\
  e{0}:
    grain: a row
    key: [id]
    source: {{ref: rows{0}}}
    fields:
      id: int
      note: {{type: string, transform: [trim], quality: [{{rule: not_null, on_fail: flag}}]}}
"""
MANY = FILES | {
    "specs/many.yaml": "spec_version: 1\nentities:\n" + "".join(map(ENTITY.format, range(20)))
}


def stored(files, memory=None):
    memory = memory or Memory()
    folder_of(files, memory).run_stages()
    return kept_entities.dumps(memory)


def test_random_edits():
    chance, files, valid, kept = random.Random(EDITS), FILES, [FILES], stored(FILES)
    for _ in range(EDITS):
        files, memory = edited(files, chance), kept_entities.loads(kept)
        if assert_alike(files, memory):
            valid.append(files)
        elif chance.random() < 0.8:
            files = chance.choice(valid[-3:])
        if chance.random() < 0.5:
            kept = kept_entities.dumps(memory)
    assert EDITS / 5 < len(valid) < EDITS


def test_each_edit_that_reaches_far():
    files, kept = FILES, stored(FILES)
    for name in (each for each in files if each.endswith(".yaml")):
        files = moved(files, name, 0, "\n")
    for old, new in SWAPS:
        assert_alike(swapped(files, old, new), kept_entities.loads(kept))


FIELDS = "key: [id], source: t, fields: {id: int}"
BLOCK = "entities:\n  a:\n    key: [id]\n    source: t\n    fields: {id: int}\n    grain: "


@pytest.mark.parametrize(
    "text",
    [
        f"entities: {{a: {{grain: g, {FIELDS}}}}}\n",
        f"entities: {{\na: {{grain: g, {FIELDS}}}}}\n",
        f"entities: {{\n  a: {{grain: g\n h, {FIELDS}}}, b: {{grain: g, {FIELDS}}}\n}}\n",
        f'entities: {{\n  "a":{{grain: g, {FIELDS}}}\n}}\n',
        f"entities: {{\n  a\n  : {{grain: g, {FIELDS}}}\n}}\n",
        f"entities: {{\n  a:\n{{grain: g, {FIELDS}}}\n}}\n",
        f"entities: {{\n  a: {{grain: g,\n\t{FIELDS}}}\n}}\n",
        f"entities:\n  ? a\n  : {{grain: g, {FIELDS}}}\n",
        f"entities:\n  ?\n    a\n  : {{grain: g, {FIELDS}}}\n",
        f"{BLOCK}|\n      g",
        f"{BLOCK}|+\n      g\n\n\n  b: {{grain: g, {FIELDS}}}",
        f"{BLOCK}>\n      g\u2028      h\n",
    ],
)
def test_an_entity_is_read_again_however_it_is_laid_out(text):
    """A new mapping makes the compiler look into the unedited entity."""
    files = {"specs/a.yaml": f"spec_version: 1\n{text}"}
    kept = stored(files)
    mapping = "mapping_version: 1\nsource: u\ntarget: a\nkey: {id: {from: $.id}}"
    assert_alike(files | {"specs/b.yaml": mapping}, kept_entities.loads(kept))
    assert_alike({"specs/a.yaml": files["specs/a.yaml"] + "\n"}, kept_entities.loads(kept))


@pytest.fixture
def rebuild(tmp_path, monkeypatch):
    """Compiles as a new process would, and returns the entities that it resolved."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(folder, "_CHARACTERS_WORTH_KEEPING", 0)
    resolved, resolve = [], entities._Sources.entity
    monkeypatch.setattr(
        entities._Sources, "entity", lambda *given: resolved.append(given[1]) or resolve(*given)
    )

    def run(files):
        project = read_folder(write_project(tmp_path / "project", files))
        cold = project.build_ir()
        resolved.clear()
        run.ir = project.rebuild_ir()
        assert spelled_out(run.ir) == spelled_out(cold)
        return set(resolved)

    return run


def test_only_an_edited_entity_is_parsed_and_resolved(rebuild, tmp_path, monkeypatch):
    parsed, parse = [], outlines.read_passage
    monkeypatch.setattr(outlines, "read_passage", lambda it: parsed.append(it.text) or parse(it))
    assert len(rebuild(MANY)) > 20
    files = moved(swapped(MANY, "rows3", "others"), "specs/many.yaml", 0, "\n")
    # The text of `parcel` has an alias, and `contact` uses a macro.
    assert rebuild(files) == {"e3", "parcel", "contact"}
    assert [text.split()[0] for text in parsed] == ["catalog_version:", "contact:"]
    project = read_folder(tmp_path / "project")
    warm, cold = (
        folder_artifacts(project, ir, "dbt", "duckdb") for ir in (rebuild.ir, project.build_ir())
    )
    assert warm == cold


def test_only_the_newest_records_stay(rebuild, tmp_path):
    rebuild(MANY)
    records = tmp_path / "cache/bloomery/entities"
    [newest] = records.iterdir()
    newest.unlink()
    for age in range(30):
        (records / str(age)).touch()
        os.utime(records / str(age), (100 - age, 100 - age))
    rebuild(MANY)
    assert {each.name for each in records.iterdir()} == {newest.name, *map(str, range(19))}


def test_a_damaged_record_or_that_of_other_code_is_not_used(rebuild, tmp_path, monkeypatch):
    everything = rebuild(MANY)
    [record] = (tmp_path / "cache/bloomery/entities").iterdir()
    record.write_bytes(record.read_bytes().replace(b"a row", b"a cow"))
    assert rebuild(MANY) == everything
    assert rebuild(MANY) < everything
    monkeypatch.setattr(folder, "code_digest", lambda: "another release")
    assert rebuild(MANY) == everything


def test_an_error_is_raised_and_the_other_entities_are_kept(rebuild, tmp_path):
    broken = write_project(tmp_path / "project", swapped(MANY, "[trim], quality", "[tim], quality"))
    with pytest.raises(BloomeryError, match="unknown transform 'tim'"):
        read_folder(broken).rebuild_ir()
    assert "e19" not in rebuild(MANY)
