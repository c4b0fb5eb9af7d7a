"""Loads files, drafts their specs and builds them, all on one DuckDB in this process."""

import re
from pathlib import Path

from bloomery import DefaultNaming, LruManifestHydrator, MetricFlowPlanner, MetricRequest
from bloomery_core.project.folder import read_folder
from tests.support.bare_host import BareHost


class Drafted:
    """The project in the current folder, once `draft` has run."""

    def __init__(self, warehouse, warnings=""):
        self.warehouse, self.warnings = warehouse, warnings
        self.ir = read_folder(Path()).build_ir()
        self.text = "\n---\n".join(
            f.read_text("utf-8") for f in sorted(Path("specs").glob("*.yaml"))
        )

    @property
    def sums(self):
        """The fields that have a plain sum."""
        lines = re.findall(
            r"^  \w+: \{grain: .*agg: sum, expr: (\S+), additivity: add", self.text, re.M
        )
        return {name.strip("'\"") for name in lines}

    def build(self, text=None):
        host = BareHost()
        host.connection.close()
        host.connection = self.warehouse.connection
        host.fetch("create schema if not exists silver; create schema if not exists gold")
        host.load(text or self.text)
        host.build()
        return self

    def query(self, metric, *by):
        planner = MetricFlowPlanner(LruManifestHydrator(DefaultNaming()))
        plan = planner.plan(self.ir, MetricRequest((metric,), dimensions=by), dialect="duckdb")
        return sorted(self.warehouse.fetch(plan.sql), key=str)


def with_every_offer(text):
    """The specs with each commented metric put to use."""
    return re.sub(r"^(  )# (?=\w+: \{grain: )|^(      )# (?=- \w+$)", r"\1\2", text, flags=re.M)
