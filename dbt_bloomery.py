"""dbt imports every module named `dbt_*`, in every project, so this one only looks for ours."""

import os
from pathlib import Path

import click
from dbt.plugins.manager import dbtPlugin


class Bloomery(dbtPlugin):
    def initialize(self) -> None:
        command = click.get_current_context(silent=True)
        project = (command.obj or {}).get("project") if command else None
        if command and project and os.path.lexists(Path(project.project_root, "bloomery.yaml")):
            from bloomery_dbt.plugin import attach

            attach(command)


plugins = [Bloomery]
