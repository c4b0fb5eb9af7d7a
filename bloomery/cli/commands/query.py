import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bloomery.cli.common import (
    ENGINES,
    catalog_option,
    format_option,
    open_folder,
    path_argument,
    print_json,
    say,
    target_option,
)
from bloomery.cli.requests import Question, request_options
from bloomery.targets.hosts import open_warehouse

if TYPE_CHECKING:
    from bloomery.questions.answer import Rows
    from bloomery_core.ir.project import ProjectIR
    from bloomery_core.metrics.planner.offerings import Offering
    from bloomery_core.metrics.planner.plan import QueryPlan
    from bloomery_core.metrics.planner.request import MetricRequest

_IF_UNBUILT = "if a table or a column is missing, build first: `dbt build` or `sqlmesh plan`"


@click.command()
@path_argument
@request_options
@click.option("--chart", is_flag=True, help="Draw a bar beside each number.")
@click.option("--dialect", type=click.Choice(ENGINES), help="Refuse to run on any other engine.")
@target_option
@catalog_option
@format_option("table", "json", "csv", "html")
def command(
    path: Path | None,
    chart: bool,
    dialect: str | None,
    target: str | None,
    catalog: Path | None,
    output_format: str,
    **flags: Any,
) -> None:
    """Answer a metric question from the built marts.

    With no question, it lists the metrics and what each can be grouped by.
    """
    from bloomery_core.warehouse import WarehouseError

    if chart and output_format in ("csv", "json"):
        raise click.UsageError(f"--chart cannot be drawn in {output_format}; try --format html.")
    is_asked = any(flags.values()) or chart or output_format == "html"
    question = Question.from_flags(**flags) if is_asked else None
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
    # Without `color`, click would strip what looks like a colour code from the data.
    click.echo(_answer(question.request, plan, rows, output_format, chart), color=True)


def _answer(
    request: "MetricRequest", plan: "QueryPlan", rows: "Rows", output_format: str, chart: bool
) -> str:
    from bloomery.questions import answer, records, terminal

    if output_format == "html":
        from bloomery.questions.page import render_page

        return render_page(request, plan, rows)
    if output_format != "table":
        text = records.csv_text if output_format == "csv" else records.json_text
        return text([column.name for column in plan.columns], rows)
    columns = answer.columns_of(plan, rows)
    if chart and any(each.can_be_drawn for each in columns):
        return terminal.chart(columns, shutil.get_terminal_size().columns)
    if chart:
        say("warning: no metric here is a number, so there are no bars")
    return terminal.table(columns)


def _list_metrics(ir: "ProjectIR", output_format: str) -> None:
    from bloomery.questions.records import csv_text
    from bloomery_core.metrics.planner.offerings import Reader

    offered = list(Reader(ir).offerings())
    if output_format == "json":
        print_json(offered)
    elif output_format == "csv":
        rows = [(o.metric, o.description, " ".join(o.dimensions), o.refusal) for o in offered]
        click.echo(csv_text(("metric", "description", "dimensions", "refusal"), rows), color=True)
    elif not offered:
        say(
            "This project has no metrics yet. Declare them in a document with `metrics_version: 1`."
        )
    else:
        alike: dict[str, list[Offering]] = {}
        for each in offered:
            by = f"by {', '.join(each.dimensions)}" if each.dimensions else "only as a whole"
            if each.currencies:
                by += f"; always by {', '.join(each.currencies)}, or for one currency"
            alike.setdefault(each.refusal or by, []).append(each)
        click.echo("\n\n".join(_paragraph(group, note) for note, group in alike.items()))
        if first := next((each for each in offered if each.dimensions), None):
            months = (each for each in first.dimensions if each.split("_")[-1] == "month")
            by = next(months, first.dimensions[0])
            by = ",".join(dict.fromkeys([by, *first.currencies]))
            say(f"\nAsk like this: bloomery query --metrics {first.metric} --by {by}")


def _paragraph(metrics: list["Offering"], note: str) -> str:
    from bloomery.cli.columns import aligned

    abouts = (": ".join(filter(None, (each.label, each.description))) for each in metrics)
    rows = (
        (each.metric, " ".join(text.split())) for each, text in zip(metrics, abouts, strict=True)
    )
    lines = aligned(rows, indent="")
    return "\n".join(
        [*lines, textwrap.fill(note, 100, initial_indent="  ", subsequent_indent="     ")]
    )
