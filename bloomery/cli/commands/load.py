from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import DATA, counted, open_folder, say, target_option
from bloomery.cli.reading import reading_options
from bloomery.onboarding.loading.options import Mode, ReadOptions
from bloomery.onboarding.names import identifier
from bloomery.targets.hosts import open_warehouse
from bloomery_core.base.errors import BloomeryError
from bloomery_core.project.folder import ProjectFolder

if TYPE_CHECKING:
    from bloomery.onboarding.loading.plans import Plan
    from bloomery.onboarding.loading.scratch import Scratch
    from bloomery.onboarding.loading.staging import Batch
    from bloomery_core.ir.project import ProjectIR
    from bloomery_core.warehouse import Warehouse


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=DATA)
@click.option("--table", metavar="NAME", help="Land every file in this table of bronze.")
@reading_options
@target_option
def command(
    files: tuple[Path, ...], table: str | None, options: ReadOptions, mode: Mode, target: str | None
) -> None:
    """Land CSV, workbook, JSON or Parquet files in bronze.

    Each file goes into bronze.<its name>, and may be gzipped. Titles, totals and footers are left
    out. Loading a file again adds nothing, and if any file is refused nothing changes.
    """
    from bloomery.onboarding.loading.scratch import open_scratch
    from bloomery.onboarding.loading.staging import stage

    table = table and table.lower().removeprefix("bronze.")
    if table is not None and table != identifier(table, "table"):
        raise click.BadParameter(
            f"use a plain name, such as '{identifier(table, 'table')}'.", param_hint="--table"
        )
    folder = open_folder(None)
    with open_scratch() as scratch:
        batches = stage(files, table, options, scratch)
        with open_warehouse(folder, target) as warehouse:
            land_and_report(batches, folder, warehouse, scratch, mode)


def land_and_report(
    batches: Sequence["Batch"],
    folder: ProjectFolder,
    warehouse: "Warehouse",
    scratch: "Scratch",
    mode: Mode,
) -> None:
    from bloomery.onboarding.loading.landing import land
    from bloomery.onboarding.progress import show_progress
    from bloomery_core.project.report import printable

    with show_progress() as progress:
        plans = land(batches, warehouse, scratch, progress, mode, cache(lambda: _specs(folder)))
    plan_of = {plan.name: plan for plan in plans}
    for batch in batches:
        click.echo(printable(f"{batch.file}: {_outcome(batch, plan_of[batch.table])}"))
        for note in batch.file.notes:
            say(printable(f"  note: {note}"))


def _specs(folder: ProjectFolder) -> "ProjectIR | None":
    """A spec that is half written must not keep files out."""
    try:
        return folder.build_ir()
    except BloomeryError:
        return None


def _outcome(batch: "Batch", plan: "Plan") -> str:
    if batch in plan.renewed:
        return f"already loaded, and now the newest load of {plan.table} again"
    if batch not in plan.incoming:
        return "already loaded, nothing added"
    repeats = plan.repeats.get(batch, 0)
    added = f"{counted(batch.size - repeats, 'row')} into {plan.table}"
    return f"{added}, which has the other {repeats:,} already" if repeats else added
