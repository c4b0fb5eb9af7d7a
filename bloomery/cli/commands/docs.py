from pathlib import Path

import click

from bloomery.cli.common import catalog_option, open_folder, path_argument

_PAGE = "index.html"


@click.command()
@path_argument
@catalog_option
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help=f"An *.html file, or a folder for {_PAGE}.  [default: .bloomery/docs in the project]",
)
def command(path: Path | None, catalog: Path | None, out: Path | None) -> None:
    """Write one offline page with a searchable catalogue and the lineage graph."""
    from bloomery_core.analysis.site.page import render_page
    from bloomery_core.compiler import build_project_ir
    from bloomery_core.spec import load_project

    folder = open_folder(path, catalog)
    project = load_project(folder.sources)
    page = render_page(folder.root.name, project, build_project_ir(project, steps=folder.steps))
    out = out or folder.root / ".bloomery" / "docs"
    file = out if out.suffix.lower() in (".html", ".htm") else out / _PAGE
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(page.encode())
    click.echo(file)
