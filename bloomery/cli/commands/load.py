from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import DATA, counted, open_folder, open_warehouse, say, target_option
from bloomery.names import identifier

if TYPE_CHECKING:
    from bloomery.loading.scratch import Scratch
    from bloomery.loading.staging import Batch
    from bloomery_core.warehouse import Warehouse


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=DATA)
@click.option("--table", metavar="NAME", help="Land every file in this table of bronze.")
@click.option("--replace", is_flag=True, help="Remove what the tables held before.")
@target_option
def command(files: tuple[Path, ...], table: str | None, replace: bool, target: str | None) -> None:
    """Land CSV, TSV, JSON Lines or Parquet files in bronze.

    Each file goes into bronze.<its name>, and may be gzipped. Text lands as text. Loading a file
    again adds nothing, and if any file is refused nothing changes.
    """
    from bloomery.loading.scratch import open_scratch
    from bloomery.loading.staging import stage

    table = table and table.lower().removeprefix("bronze.")
    if table is not None and table != identifier(table, "table"):
        raise click.BadParameter(
            f"use a plain name, such as '{identifier(table, 'table')}'.", param_hint="--table"
        )
    folder = open_folder(None)
    with open_scratch() as scratch:
        batches = stage(files, table, scratch)
        with open_warehouse(folder, target) as warehouse:
            land_and_report(batches, warehouse, scratch, replace=replace)


def land_and_report(
    batches: Sequence["Batch"], warehouse: "Warehouse", scratch: "Scratch", *, replace: bool
) -> None:
    from bloomery.loading.landing import land
    from bloomery.progress import show_progress

    with show_progress() as progress:
        landings = land(batches, warehouse, scratch, progress, replace=replace)
    table_of = {batch.scratch_table: each.table for each in landings for batch in each.batches}
    for batch in batches:
        if batch.scratch_table not in table_of:
            click.echo(f"{batch.file.path}: already loaded, nothing added")
            continue
        table = table_of[batch.scratch_table]
        click.echo(f"{batch.file.path}: {counted(batch.size, 'row')} into {table}")
        for note in batch.file.notes:
            say(f"  note: {note}")
