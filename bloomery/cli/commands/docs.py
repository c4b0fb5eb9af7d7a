from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import (
    catalog_option,
    dialect_option,
    open_folder,
    path_argument,
    target_option,
)

if TYPE_CHECKING:
    from bloomery_core.analysis.site.page import Build
    from bloomery_core.ir.project import ProjectIR
    from bloomery_core.warehouse import Warehouse

_PAGE = "index.html"


@click.command()
@path_argument
@catalog_option
@dialect_option
@click.option("--status", is_flag=True, help="Add charts of the warehouse's quality history.")
@target_option
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help=f"An *.html file, or a folder for {_PAGE}.  [default: .bloomery/docs in the project]",
)
def command(
    path: Path | None,
    catalog: Path | None,
    dialect: str | None,
    status: bool,
    target: str | None,
    out: Path | None,
) -> None:
    """Write one offline page with a searchable catalogue and the lineage graph."""
    from bloomery.onboarding.progress import show_progress
    from bloomery.targets.hosts import default_engine, open_warehouse
    from bloomery_core.analysis.site.models import generated_models
    from bloomery_core.analysis.site.page import render_page
    from bloomery_core.engines import get_dialect
    from bloomery_core.spec import load_project

    if target and not status:
        raise click.UsageError("--target names the warehouse for --status; add that flag.")
    folder = open_folder(path, catalog)
    ir, history = folder.build_ir(), None
    with show_progress() as progress:
        if status:
            progress.begin("Reading the quality history")
            with open_warehouse(folder, target) as warehouse:
                history, dialect = _history(ir, warehouse), dialect or warehouse.dialect.name
        engine = get_dialect(dialect or default_engine(folder.root))
        models = generated_models(ir, engine, progress.begin)
    project = load_project(folder.sources)
    page = render_page(folder.root.name, project, ir, models=models, history=history)
    out = out or folder.root / ".bloomery" / "docs"
    file = out if out.suffix.lower() in (".html", ".htm") else out / _PAGE
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(page.encode())
    click.echo(file)


def _history(ir: "ProjectIR", warehouse: "Warehouse") -> dict[str, list["Build"]]:
    """Counts alone. The findings of `status` may quote a key, so they stay off the page."""
    from bloomery.health.history import BuildCounts, recent_builds
    from bloomery.targets.live_tables import LiveTables
    from bloomery_core.analysis.site.page import Build
    from bloomery_core.ir.quality_metrics import QUALITY_HISTORY
    from bloomery_core.lower.context import Context

    def charted(build: BuildCounts) -> Build:
        counts = {
            "Rows": build.rows,
            "Rejects": build.rejects,
            "Deduplicated": build.deduped,
            "Excluded": build.excluded,
        }
        return Build(f"{build.built_at:%Y-%m-%d %H:%M} UTC", counts, dict(build.failed))

    context = Context(ir, warehouse.naming)
    found = recent_builds(LiveTables(warehouse), context.mart(QUALITY_HISTORY))
    entities = (each.name for each in context.entities if not each.step)
    return {name: [*map(charted, found.get(name, ()))] for name in entities}
