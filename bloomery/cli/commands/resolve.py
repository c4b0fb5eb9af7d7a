from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import (
    catalog_option,
    format_option,
    open_folder,
    path_argument,
    print_json,
    refuse,
)
from bloomery_core.base.errors import BloomeryError, batch

if TYPE_CHECKING:
    from bloomery_core.analysis.evidence import OpenDecision, SpecEvidence
    from bloomery_core.resolve.reachability import UnreachableMetric


@click.command()
@path_argument
@catalog_option
@format_option("table", "json")
def command(path: Path | None, catalog: Path | None, output_format: str) -> None:
    """Show which metrics the mappings reach, and what the others wait for."""
    from bloomery_core.analysis.evidence import evaluate
    from bloomery_core.spec import load_project

    folder = open_folder(path, catalog)
    evidence = evaluate(load_project(folder.sources), steps=folder.steps)
    if output_format == "json":
        refusals = [_refusal(each) for each in evidence.refusals]
        print_json({**vars(evidence), "refusals": refusals})
    else:
        click.echo("\n".join(_report(evidence)))
    if evidence.refusals:
        refuse(batch(evidence.refusals))


def _refusal(error: BloomeryError) -> dict[str, object]:
    return {
        "type": error.code,
        "message": str(error),
        "source_path": error.source_path,
        "collected": [_refusal(each) for each in error.collected],
    }


def _report(evidence: "SpecEvidence") -> Iterator[str]:
    from bloomery.cli.columns import aligned

    yield f"Stage: {evidence.stage_reached}"
    if evidence.fingerprint:
        yield f"Fingerprint: {evidence.fingerprint}"
    recipes = [each for each in evidence.provenance if each.recipe_id]
    sections: dict[str, list[tuple[str, ...]]] = {
        "Reachable": [(name,) for name in evidence.reachable],
        "Unreachable": [_unreachable(metric) for metric in evidence.unreachable],
        "Open decisions": [_decision(each) for each in evidence.unresolved],
        "Recipes chosen": [(f"{p.entity}.{p.field}", str(p.recipe_id), p.mapping) for p in recipes],
        "Marts": [(m.name, f"grain: {m.grain}", ", ".join(m.measures)) for m in evidence.marts],
    }
    for title, rows in sections.items():
        if rows:
            yield f"\n{title} ({len(rows):,})"
            yield from aligned(rows)


def _unreachable(metric: "UnreachableMetric") -> tuple[str, ...]:
    via = f"via: {', '.join(metric.via)}" if metric.via else ""
    return metric.name, f"missing: {', '.join(metric.missing)}", via


def _decision(decision: "OpenDecision") -> tuple[str, ...]:
    edit = f"give a field of {decision.entity} `canonical: {decision.canonical}`"
    if decision.field:
        edit = f"map {decision.entity}.{decision.field}"
    recipes = ", ".join(option.id for option in decision.options)
    return (
        decision.canonical,
        decision.gap.value,
        edit + (f" (recipes: {recipes})" if recipes else ""),
        f"blocks: {', '.join(decision.blocks)}",
    )
