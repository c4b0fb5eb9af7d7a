from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import (
    FOLDER,
    catalog_option,
    counted,
    errors_in,
    format_option,
    print_json,
)
from bloomery_core.project.folder import read_folder

if TYPE_CHECKING:
    from bloomery_core.analysis.changes.timeline import Timeline


@click.command()
@click.argument("folders", metavar="DIR...", type=FOLDER, nargs=-1, required=True)
@click.option("--node", required=True, help="An id, such as metric.revenue or order.total.")
@catalog_option
@format_option("table", "json")
def command(folders: tuple[Path, ...], node: str, catalog: Path | None, output_format: str) -> None:
    """Follow a metric or column through versions of the specs, given oldest first."""
    from bloomery_core.analysis.changes.timeline import Compiled, SpecVersion, follow
    from bloomery_core.analysis.lineage.declared import no_such_node
    from bloomery_core.spec import load_project

    versions = []
    for root in folders:
        with errors_in(root):
            folder = read_folder(root, catalog)
            version = SpecVersion(str(root), load_project(folder.sources), steps=folder.steps)
            versions.append(Compiled.of(version))
    found = follow(versions, node)
    if not any(entry.present for entry in found.entries):
        known = {name for version in versions for name in version.graph.named}
        raise no_such_node(node, known, versions[-1].labels)
    if output_format == "json":
        print_json(found)
    else:
        click.echo("\n".join(_story(found)))


def _story(found: "Timeline") -> Iterator[str]:
    from bloomery.cli.columns import aligned

    counts = counted(len(found.entries), "version"), counted(len(found.changes), "change")
    yield f"{found.node}  ({', '.join(counts)})\n"
    yield from aligned((e.label, "present" if e.present else "absent") for e in found.entries)
    for change in found.changes:
        yield f"\n  {change.before} -> {change.after}  {change.node}"
        rows = [
            (d.facet.value, d.field, f"{d.old or '(none)'} -> {d.new or '(none)'}")
            for d in change.facets
        ]
        yield from aligned(rows, indent="    ")
        if change.reaches:
            yield f"    reaches {', '.join(change.reaches)}"
