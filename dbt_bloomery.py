"""dbt imports every module named `dbt_*`, in every project, so this one only looks for ours."""

import os
from pathlib import Path

import click
from dbt.plugins.manager import dbtPlugin

_MARKER = "bloomery.yaml"


class Bloomery(dbtPlugin):
    def initialize(self) -> None:
        command = click.get_current_context(silent=True)
        # Other programs that load dbt's plugins, such as `sqlmesh_dbt`, have commands of their own.
        if not (
            command and isinstance(command.obj, dict) and {"project", "flags"} <= {*command.obj}
        ):
            return
        project = command.obj["project"]
        root = Path(project.project_root)
        if (
            os.path.lexists(root / _MARKER)
            or any((root / project.packages_install_path).glob(f"*/{_MARKER}"))
            or command.obj["flags"].WHICH == "deps"  # a package that it fetches may have specs
        ):
            from bloomery_dbt.plugin import attach

            attach(command)


plugins = [Bloomery]
