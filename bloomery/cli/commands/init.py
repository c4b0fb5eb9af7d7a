from pathlib import Path

import click

from bloomery.cli.common import ENGINES, say
from bloomery.hosts import HOSTS


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--host", type=click.Choice(HOSTS), default="dbt")
@click.option("--engine", type=click.Choice(ENGINES), default="duckdb")
@click.option("--template", type=click.Choice(("shop", "empty")), default="shop")
def command(folder: Path, host: str, engine: str, template: str) -> None:
    """Start a project."""
    from bloomery.scaffold.new_project import project_files, project_name
    from bloomery_core.errors import BloomeryError

    files = project_files(project_name(folder), host, engine, template)
    if taken := [name for name in files if (folder / name).exists()]:
        raise BloomeryError(f"'{folder / taken[0]}' exists", hint="name a new or empty folder")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    say(f"Started a {host} project in {folder}")
