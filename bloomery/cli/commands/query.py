import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bloomery.cli.common import (
    ENGINES,
    catalog_option,
    format_option,
    open_folder,
    open_warehouse,
    path_argument,
    print_json,
    say,
    target_option,
)
from bloomery.cli.requests import Question, request_options

if TYPE_CHECKING:
    from bloomery_core.ir.project import ProjectIR
    from bloomery_core.planner.offerings import Offering

_IF_UNBUILT = "if a table or a column is missing, build first: `dbt build` or `sqlmesh plan`"


@click.command()
@path_argument
@request_options
@click.option("--dialect", type=click.Choice(ENGINES), help="Refuse to run on any other engine.")
@target_option
@catalog_option
@format_option("table", "json", "csv")
def command(
    path: Path | None,
    dialect: str | None,
    target: str | None,
    catalog: Path | None,
    output_format: str,
    **flags: Any,
) -> None:
    """Answer a metric question from the built marts.

    With no question, it lists the metrics and what each can be grouped by.
    """
    from bloomery.cli.results import print_rows
    from bloomery_core.warehouse import WarehouseError

    question = Question.from_flags(flags) if any(flags.values()) else None
    folder = open_folder(path, catalog)
    ir = folder.build_ir()
    if question is None:
        _list_metrics(ir, output_format)
        return
    with open_warehouse(folder, target) as warehouse:
        if dialect not in (None, warehouse.dialect.name):
            raise click.UsageError(
                f"the project's warehouse is {warehouse.dialect.name}; "
                f"`bloomery explain --dialect {dialect}` prints the SQL for {dialect}."
            )
        plan = question.plan(ir, warehouse.naming, warehouse.dialect.name)
        try:
            rows = warehouse.fetch(plan.sql)
        except WarehouseError as error:
            error.hint = error.hint or _IF_UNBUILT
            raise
    print_rows([column.name for column in plan.columns], rows, output_format)


def _list_metrics(ir: "ProjectIR", output_format: str) -> None:
    from bloomery.cli.results import print_rows
    from bloomery_core.planner.offerings import offerings

    offered = list(offerings(ir))
    if output_format == "json":
        print_json(offered)
    elif output_format == "csv":
        rows = [(o.metric, o.description, " ".join(o.dimensions), o.refusal) for o in offered]
        print_rows(("metric", "description", "dimensions", "refusal"), rows, output_format)
    elif not offered:
        say(
            "This project has no metrics yet. Declare them in a document with `metrics_version: 1`."
        )
    else:
        alike: dict[str, list[Offering]] = {}
        for each in offered:
            by = f"by {', '.join(each.dimensions)}" if each.dimensions else "only as a whole"
            alike.setdefault(each.refusal or by, []).append(each)
        click.echo("\n\n".join(_paragraph(group, note) for note, group in alike.items()))
        if first := next((each for each in offered if each.dimensions), None):
            by = next((d for d in first.dimensions if d.endswith("_month")), first.dimensions[0])
            say(f"\nAsk like this: bloomery query --metrics {first.metric} --by {by}")


def _paragraph(metrics: list["Offering"], note: str) -> str:
    from bloomery.cli.columns import aligned

    rows = ((each.metric, " ".join((each.description or "").split())) for each in metrics)
    lines = aligned(rows, indent="")
    return "\n".join(
        [*lines, textwrap.fill(note, 100, initial_indent="  ", subsequent_indent="     ")]
    )
