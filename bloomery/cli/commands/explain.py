from pathlib import Path
from typing import Any

import click

from bloomery.cli.common import (
    catalog_option,
    dialect_option,
    format_option,
    open_folder,
    path_argument,
    print_json,
)
from bloomery.cli.requests import Question, request_options
from bloomery.targets.hosts import default_engine, reader_naming


@click.command()
@path_argument
@request_options
@dialect_option
@catalog_option
@format_option("table", "json", "csv")
def command(
    path: Path | None, dialect: str | None, catalog: Path | None, output_format: str, **flags: Any
) -> None:
    """Show the SQL for a metric question, and how each number comes about.

    It needs no warehouse. As CSV, it lists the columns of the answer.
    """
    from bloomery.questions.records import csv_text

    question = Question.from_flags(**flags)
    folder = open_folder(path, catalog)
    dialect = dialect or default_engine(folder.root)
    plan = question.plan(folder.build_ir(), reader_naming(folder), dialect)
    if output_format == "json":
        print_json(plan)
    elif output_format == "csv":
        rows = [(c.name, c.sql_alias, str(c.type), c.role, c.label) for c in plan.columns]
        click.echo(csv_text(("name", "sql_alias", "type", "role", "label"), rows), color=True)
    else:
        # Without `color`, click would strip what looks like a colour code from a literal.
        click.echo(f"{plan.sql}\n\n{plan.explanation.render()}", color=True)
