import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import counted, open_folder, say, target_option
from bloomery.targets.hosts import open_warehouse
from bloomery_core.base.errors import SpecWarning
from bloomery_core.base.location import Location
from bloomery_core.project.folder import ProjectFolder, read_folder

if TYPE_CHECKING:
    from bloomery.onboarding.drafting.draft import Draft
    from bloomery.onboarding.drafting.model import Entity, Mart
    from bloomery_core.warehouse import Warehouse


@click.command()
@click.argument("tables", metavar="[TABLE]...", nargs=-1)
@target_option
def command(tables: tuple[str, ...], target: str | None) -> None:
    """Write specs from what the warehouse's tables hold.

    TABLE is a table in bronze, or SCHEMA.TABLE. The default is each table in bronze that no spec
    reads yet. Each gets a new file to review; no file is overwritten.
    """
    folder = open_folder(None)
    with open_warehouse(folder, target) as warehouse:
        draft_and_report(tables, folder, warehouse)


def draft_and_report(
    tables: Sequence[str], folder: ProjectFolder, warehouse: "Warehouse"
) -> "Draft":
    from bloomery.onboarding.drafting.draft import draft
    from bloomery.onboarding.drafting.profiles import Profiler
    from bloomery.onboarding.drafting.writer import write_draft
    from bloomery.onboarding.progress import show_progress
    from bloomery.onboarding.scaffold.editor import SCHEMAS_FOLDER

    specs, schemas = folder.root / folder.settings.specs, folder.root / SCHEMAS_FOLDER
    to_schemas = Path(os.path.relpath(schemas, specs)).as_posix() if schemas.is_dir() else None
    files = {file.stem.lower() for file in specs.glob("*.yaml")}
    with show_progress() as progress:
        result = draft(tables, folder.build_ir(), files, Profiler(warehouse, progress))

    for reason in result.skipped:
        say(f"skipped {reason}")
    for entity in result.entities:
        path, mart = Path(os.path.relpath(specs / f"{entity.name}.yaml")), result.marts.get(entity)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(write_draft(entity, mart, to_schemas))
        parts = [f"key {' + '.join(field.name for field in entity.key)}"]
        parts += [f"refers to {reference.parent.name}" for reference in entity.parents]
        parts += [f"mart {mart.name} with {counted(len(mart.measures), 'metric')}"] if mart else []
        if mart and (offered := len(mart.metrics) - len(mart.measures)):
            parts.append(f"{offered} more as comments")
        click.echo(f"{path}: {', '.join(parts)}")
        _ask(entity, mart, path)
    if result.entities:
        # A name in the draft may clash with one in the user's specs. Show that now, in place.
        read_folder(folder.root).build_ir()
    return result


def _ask(entity: "Entity", mart: "Mart | None", path: Path) -> None:
    from bloomery_core.project.report import render_warnings

    questions = [
        (f"{entity.origin}, column {field.path.column}: {field.question}", len(field.choices) > 1)
        for field in entity.fields
        if field.question
    ]
    others = [entity.question]
    if mart:
        others += [*(each.doubt for each in mart.metrics if each.needs_review), mart.question]
    questions += [(f"{entity.origin}: {each}", False) for each in others if each]
    for question, has_choices in questions:
        hint = "it stays text until you choose one of the lines" if has_choices else "see the note"
        warning = SpecWarning("NeedsReview", question, Location(str(path)), f"{hint} marked REVIEW")
        say(*render_warnings([warning], None))
