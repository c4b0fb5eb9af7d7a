"""Where dbt puts each table. Macros and settings of the project decide that, so dbt is asked."""

from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from typing import Any

from bloomery_core.base.naming import Address, TargetNaming
from bloomery_core.lower.blueprint import External
from bloomery_core.project.folder import ProjectFolder
from bloomery_core.warehouse import WarehouseError
from bloomery_dbt.embedding import source_name
from bloomery_dbt.profile import dbt_setting, load_env_file, profiles_folder
from bloomery_dbt.table_index import TableIndex, Tables

_SILENT = ("--log-level=none", "--log-level-file=none", "--no-send-anonymous-usage-stats")


@dataclass(frozen=True)
class ParsedNaming(TargetNaming):
    tables: Callable[[], Tables] = Tables
    """Called late, since a command that only reads or loads sources need not wait for dbt."""

    def built(self, schema: str, name: str) -> tuple[str, str]:
        found = self.tables().generated.get(name)
        return (found.schema, found.name) if found else (schema, name)

    def source(self, table: Address) -> Address:
        found = self.tables().sources.get(f"{source_name(External(*table))}.{table.name}")
        return found or super().source(table)

    def host_model(self, name: str, declared_in: str | None) -> Address | None:
        tables = self.tables()
        return (
            tables.sources.get(f"{declared_in}.{name}") if declared_in else tables.models.get(name)
        )


def find_tables(folder: ProjectFolder, target: str | None) -> Tables:
    load_env_file(folder.root)
    choice = (dbt_setting("PROFILE"), target or dbt_setting("TARGET"))
    index = TableIndex(folder.root, profiles_folder(folder.root), *choice)
    return index.recall(folder.digest) or Tables.of(_parse(index))


def _parse(index: TableIndex) -> Any:
    """With the flags of a plain dbt command, so that the two share dbt's partial parsing."""
    places = ("--project-dir", str(index.root), "--profiles-dir", str(index.profiles))
    chosen = ("--target", index.target) if index.target else ()
    with chdir(index.root):
        from dbt.cli.main import dbtRunner

        parsed = dbtRunner().invoke(["parse", "--no-write-json", *_SILENT, *places, *chosen])
    if not parsed.success:
        raise WarehouseError(
            f"dbt cannot parse the project to say where its tables are:\n{parsed.exception}",
            hint="correct that; `dbt parse` reports it too",
        )
    return parsed.result
