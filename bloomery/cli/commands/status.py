from pathlib import Path

import click

from bloomery.cli.common import (
    Exit,
    catalog_option,
    format_option,
    open_folder,
    path_argument,
    print_json,
    target_option,
)
from bloomery.targets.hosts import open_warehouse


@click.command()
@path_argument
@target_option
@catalog_option
@format_option("table", "json")
def command(
    path: Path | None, target: str | None, catalog: Path | None, output_format: str
) -> None:
    """Show each entity's last build, and what is unusual.

    It exits with 1 if something needs attention.
    """
    from bloomery.health.report import as_table
    from bloomery.health.status import read_status
    from bloomery.onboarding.progress import show_progress

    folder = open_folder(path, catalog)
    ir = folder.build_ir()
    with show_progress() as progress, open_warehouse(folder, target) as warehouse:
        status = read_status(ir, warehouse, progress=progress.begin)
    if output_format == "json":
        print_json(status)
    else:
        click.echo("\n".join(as_table(status)))
    if status.needs_attention:
        raise click.exceptions.Exit(Exit.REFUSED)
