from pathlib import Path

import click

from bloomery.cli.common import (
    catalog_option,
    format_option,
    open_folder,
    path_argument,
    print_json,
)


@click.command()
@path_argument
@catalog_option
@format_option("table", "json")
def command(path: Path | None, catalog: Path | None, output_format: str) -> None:
    """Print a hash of what the specs mean.

    Comments, layout and the order of files do not change it. A new version of bloomery may.
    """
    from bloomery_core.compiler import project_fingerprint

    fingerprint = project_fingerprint(open_folder(path, catalog).build_ir())
    if output_format == "json":
        print_json(fingerprint)
    else:
        click.echo(fingerprint)
