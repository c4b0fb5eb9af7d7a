"""What `bloomery.yaml` says by target: dbt's Jinja and the commands must read it alike."""

from types import SimpleNamespace

import jinja2
import pytest
import yaml

from bloomery.targets.compile import folder_artifacts
from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.naming import Address
from bloomery_core.project.folder import read_folder

SPECS = """
spec_version: 1
entities:
  city: {grain: a city, key: [id], source: cities, fields: {id: int}}
"""


def folder_with(tmp_path, settings="", specs=SPECS):
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/case.yaml").write_text(specs)
    (tmp_path / "bloomery.yaml").write_text(settings)
    return read_folder(tmp_path)


def files(folder, host="dbt"):
    artifacts = folder_artifacts(folder, folder.build_ir(), host, "duckdb")
    return {each.path: each.content for each in artifacts}


@pytest.mark.parametrize(
    ("stated", "in_prod", "in_dev"),
    [
        ("landing", "db.landing", "db.landing"),
        ("raw.landing", "raw.landing", "raw.landing"),
        ("{prod: raw.landing}", "raw.landing", "db.bronze"),
        ("{prod: landing, default: sandbox.sample}", "db.landing", "sandbox.sample"),
        ("""{prod: "it's }} {{ 1", default: "{{ 2 }}"}""", "db.it's }} {{ 1", "db.{{ 2 }}"),
    ],
)
def test_a_source_is_where_its_target_says(tmp_path, stated, in_prod, in_dev):
    folder = folder_with(tmp_path, f"source_schemas: {{bronze: {stated}}}")
    [source] = yaml.safe_load(files(folder)["models/sources/bronze.cities.yml"])["sources"]
    for name, expected in (("prod", in_prod), ("dev", in_dev)):
        template = jinja2.Template(f"{source.get('database', 'db')}.{source['schema']}")
        assert template.render(target=SimpleNamespace(name=name, database="db")) == expected
        found = folder.naming(name).source(Address(None, "bronze", "cities"))
        assert f"{found.catalog or 'db'}.{found.schema}" == expected


@pytest.mark.parametrize(
    ("settings", "source", "host", "words"),
    [
        ("source_schemas: {bronse: x}", "cities", "dbt", "did you mean 'bronze'"),
        ("source_schemas: {bronze: a.b.c}", "cities", "dbt", "schema or catalog.schema"),
        ("", "{source: [ecom, cities]}", "sqlmesh", "SQLMesh has none"),
        ("", "{source: [ecom, cities], ref: cities}", "dbt", "either `ref` or `source`"),
        ("", "{}", "dbt", "either `ref` or `source`"),
        ("", "{source: [ecom]}", "dbt", "a source and one of its tables"),
        ("", "{source: ecom.cities}", "dbt", "a source and one of its tables"),
        (
            "",
            "{source: [ecom, cities]}, ingestion: {ingested_at: $.at}, "
            "freshness: {warn_after: 1d, error_after: 2d}",
            "dbt",
            "states its freshness",
        ),
    ],
)
def test_a_mistake_is_refused_on_its_line(tmp_path, settings, source, host, words):
    with pytest.raises(BloomeryError) as refused:
        files(folder_with(tmp_path, settings, SPECS.replace("cities", source)), host)
    failure = refused.value.failures[0]
    assert words in f"{failure.message} {failure.hint}"
    assert failure.at.line == (1 if settings else 4)
