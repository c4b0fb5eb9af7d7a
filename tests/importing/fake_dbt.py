"""An import with no dbt: a manifest written by hand, over tables that the test makes."""

import re
from contextlib import contextmanager

from bloomery.onboarding.importing.manifest import Manifest
from bloomery.onboarding.importing.originals import Originals
from bloomery.onboarding.importing.planning import Planner
from bloomery_core.project.folder import ProjectFolder
from bloomery_core.spec import load_settings
from bloomery_core.warehouse import WarehouseError

SECTIONS = ("sources", "macros", "groups", "semantic_models", "metrics", "exposures", "unit_tests")


class FakeDbt:
    """In a model's SQL, `@name` is a ref()."""

    def __init__(self, engine):
        self.dialect, self.connection = engine.dialect, engine.cursor()
        self.connection.execute("SET TIME ZONE 'UTC'")
        self.data = {"metadata": {"project_name": "p", "adapter_type": engine.name}, "nodes": {}}
        self.data |= {section: {} for section in SECTIONS}
        self.ids, self.shared_grants = {}, None
        self.run("DROP SCHEMA IF EXISTS theirs CASCADE; CREATE SCHEMA theirs")

    @contextmanager
    def cursor(self):
        try:
            yield self.connection
        except Exception as error:
            raise WarehouseError(str(error)) from error

    def run(self, text):
        self.connection.execute(text)

    def fetch(self, text):
        with self.cursor() as cursor:
            cursor.execute(text)
            return [*map(tuple, cursor.fetchall())]

    def seed(self, name, rows, kind="seed", **config):
        self.run(f"CREATE TABLE theirs.{name} AS {rows}")
        return self._node(kind, name, [], config)

    def model(self, name, text, jinja="", is_built=True, **config):
        compiled = re.sub(r"@(\w+)", r"theirs.\1", text)
        if is_built:
            self.run(f"CREATE TABLE theirs.{name} AS {compiled}")
        parents = [self.ids[each] for each in re.findall(r"@(\w+)", text)]
        node = self._node("model", name, parents, {"materialized": "table", **config})
        node |= {"language": "sql", "compiled_code": compiled, "raw_code": jinja + text}
        return node

    def test(self, model, kind, column=None, severity="ERROR", **arguments):
        name = f"{kind}_{model}_{column}"
        read = [self.ids[each] for each in (arguments.get("to"), model) if each]
        self.data["nodes"][f"test.p.{name}"] = {
            "resource_type": "test",
            "name": name,
            "attached_node": self.ids[model],
            "column_name": column,
            "test_metadata": {"name": kind, "kwargs": arguments},
            "config": {"severity": severity, "error_if": "!= 0", "warn_if": "!= 0"},
            "depends_on": {"nodes": read},
        }

    def originals(self):
        return Originals(Manifest(self.data, self.shared_grants), self)

    def plan(self, root, specs=None, steps=None):
        """The text of each file, and the report."""
        originals = self.originals()
        selected = [each for each in originals.manifest.nodes.values() if each.kind != "seed"]
        settings = load_settings("", "bloomery.yaml")
        folder = ProjectFolder(root, settings, specs or {}, steps or {}, ())
        files, report = Planner(folder, originals, selected, lambda step: None).plan()
        return files.specs | files.steps, report

    def _node(self, kind, name, parents, config):
        self.ids[name] = f"{kind}.p.{name}"
        node = self.data["nodes"][self.ids[name]] = {
            "resource_type": kind,
            "package_name": "p",
            "name": name,
            "database": None,
            "schema": "theirs",
            "alias": name,
            "fqn": ["p", name],
            "path": f"{name}.sql",
            "original_file_path": f"models/{name}.sql",
            "relation_name": f"theirs.{name}",
            "config": config,
            "columns": {},
            "tags": [],
            "depends_on": {"nodes": parents},
        }
        return node
