from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import (
    catalog_option,
    format_option,
    open_folder,
    path_argument,
    print_json,
    say,
)
from bloomery_core.base.errors import BloomeryError, MissingReference

if TYPE_CHECKING:
    from bloomery_core.analysis.lineage.graph import Edge
    from bloomery_core.analysis.lineage.walk import Lineage


@click.command()
@path_argument
@click.option("--node", required=True, help="An id, such as metric.revenue or order.total.")
@click.option(
    "--direction",
    type=click.Choice(["upstream", "downstream", "both"]),
    default="upstream",
    show_default=True,
    help="What the node is built from, what it feeds, or both.",
)
@click.option("--max-depth", type=click.IntRange(min=0), help="Stop this many edges from the node.")
@click.option(
    "--columns",
    is_flag=True,
    help="Also follow expressions, steps, marts' columns, and what decides which rows there are.",
)
@catalog_option
@format_option("table", "json", "mermaid")
def command(
    path: Path | None,
    node: str,
    direction: str,
    max_depth: int | None,
    columns: bool,
    catalog: Path | None,
    output_format: str,
) -> None:
    """Show what a metric or column comes from, or what it feeds."""
    from bloomery_core.analysis.lineage.declared import no_such_node, node_labels
    from bloomery_core.analysis.lineage.walk import lineage
    from bloomery_core.analysis.resolution import resolve
    from bloomery_core.spec import load_project
    from bloomery_core.steps.registry import EMPTY_REGISTRY

    folder = open_folder(path, catalog)
    project = load_project(folder.sources)
    try:
        steps = folder.steps
    except BloomeryError:
        say("Annotated models are left out, because the steps have errors. Run `bloomery check`.")
        steps = EMPTY_REGISTRY
    graph = resolve(project, steps=steps).graph
    labels = node_labels(project)
    searched = graph.with_columns if columns else graph
    if searched.is_partial:
        say("Some columns may be missing, because the specs have errors. Run `bloomery check`.")
    if node not in searched.named:
        if node in graph.with_columns.named:
            raise MissingReference(f"only the graph of columns has '{node}'", hint="add --columns")
        raise no_such_node(node, searched.named, labels)

    walk = lineage(graph, searched.named[node], direction, max_depth=max_depth, columns=columns)
    classes = {each.name: level for each in walk.nodes if (level := graph.classification(each))}
    if output_format == "json":
        shown = {each.name: labels[each.name] for each in walk.nodes if each.name in labels}
        of_rows = {"row_labels": sorted({e.label for e in walk.edges if e.decides_rows})}
        about = {"labels": shown, "classifications": classes, **(of_rows if columns else {})}
        print_json({**vars(walk), **about})
    elif output_format == "mermaid":
        click.echo("\n".join(_mermaid(walk, labels, classes)))
    else:
        values = lineage(searched.of_values, walk.root, direction, max_depth=max_depth)
        click.echo("\n".join(_edge_list(walk, set(values.edges), labels, classes)))
        if not columns:
            say("--columns also follows expressions, marts' columns, keys, joins and filters.")


def _edge_list(
    walk: "Lineage",
    of_values: Collection["Edge"],
    labels: Mapping[str, str],
    classes: Mapping[str, str],
) -> Iterator[str]:
    """First the edges along which values reach the root or leave it, and then the rest."""
    from bloomery.cli.columns import aligned

    def label(name: str) -> str:
        return labels.get(name, name)

    def arrow(edge: "Edge") -> str:
        return f"..{edge.label}..>" if edge.decides_rows else f"--{edge.label}-->"

    def listed(edges: Iterable["Edge"]) -> Iterator[str]:
        return aligned(sorted((label(e.src.name), arrow(e), label(e.dst.name)) for e in edges))

    yield f"{label(walk.root.name)}  ({walk.direction})"
    yield from listed(of_values)
    if others := [edge for edge in walk.edges if edge not in of_values]:
        yield "\nthrough which rows there are"
        yield from listed(others)
    way = "" if walk.direction == "both" else f"{walk.direction} "
    if walk.truncated and walk.edges:
        yield "\n  truncated: --max-depth stopped the walk, and there is more"
    elif walk.truncated:
        yield f"  truncated: --max-depth stopped the walk at once, but it has {way}lineage"
    elif not walk.edges:
        yield f"  no {way}lineage: it is a leaf"
    if classes:
        yield "\nclassification"
        yield from aligned(sorted((label(name), level) for name, level in classes.items()))


def _mermaid(
    walk: "Lineage", labels: Mapping[str, str], classes: Mapping[str, str]
) -> Iterator[str]:
    def quoted(text: str) -> str:
        plain = (c if c.isalnum() or c in "._@$:[] " else f"#{ord(c)};" for c in text)
        return f'"{"".join(plain)}"'

    keys = {node: f"n{position}" for position, node in enumerate(walk.nodes)}
    yield "flowchart LR"
    for node, key in keys.items():
        level = f" [{classes[node.name]}]" if node.name in classes else ""
        yield f"  {key}[{quoted(labels.get(node.name, node.name) + level)}]"
    for edge in walk.edges:
        arrow = "-.->" if edge.decides_rows else "-->"
        yield f"  {keys[edge.src]} {arrow}|{quoted(edge.label)}| {keys[edge.dst]}"
    yield f"  style {keys[walk.root]} stroke-width:3px"
    if walk.truncated:
        yield '  cut(["truncated by --max-depth"])'
