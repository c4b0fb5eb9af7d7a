from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import (
    Exit,
    catalog_option,
    counted,
    format_option,
    open_folder,
    path_argument,
    print_json,
    target_option,
    warn,
)
from bloomery.targets.hosts import open_warehouse
from bloomery_core.base.errors import BloomeryError, InvariantViolated, batch

if TYPE_CHECKING:
    from bloomery_core.ir.project import ProjectIR
    from bloomery_core.project.folder import ProjectFolder


@click.command()
@path_argument
@catalog_option
@format_option("table", "json")
@click.option(
    "--steps", is_flag=True, help="Also run each step twice in the warehouse, and compare."
)
@target_option
def command(
    path: Path | None, catalog: Path | None, output_format: str, steps: bool, target: str | None
) -> None:
    """Report every error and warning in the specs."""
    from bloomery.targets.compile import checked_ir
    from bloomery_core.project.report import as_entry

    if target and not steps:
        raise click.UsageError("only --steps reaches the warehouse, and so takes a --target.")
    try:
        folder = open_folder(path, catalog)
        ir = checked_ir(folder)
        if steps and ir.steps:
            _try_steps(ir, folder, target)
    except BloomeryError as error:
        if output_format != "json" or isinstance(error, InvariantViolated):
            raise
        print_json({"errors": [as_entry(failure) for failure in error.failures], "warnings": []})
        raise click.exceptions.Exit(Exit.REFUSED) from error

    if output_format == "json":
        print_json({"errors": [], "warnings": [as_entry(warning) for warning in ir.warnings]})
        return
    warn(ir.warnings, folder.root)
    click.echo(_summary(ir))


def _try_steps(ir: "ProjectIR", folder: "ProjectFolder", target: str | None) -> None:
    from bloomery.cli.checking.purity import impure_steps

    with open_warehouse(folder, target) as warehouse:
        if impure := impure_steps(ir, warehouse):
            raise batch(impure)


def _summary(ir: "ProjectIR") -> str:
    contents = [
        counted(len(ir.entities), "entity", "entities"),
        counted(len(ir.marts), "mart"),
        counted(sum(not metric.is_builtin for metric in ir.metrics), "metric"),
    ]
    warnings = f", with {counted(len(ir.warnings), 'warning')}" if ir.warnings else ""
    return f"ok: {', '.join(contents)}{warnings}"
