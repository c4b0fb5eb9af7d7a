from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import (
    Exit,
    catalog_option,
    counted,
    format_option,
    open_folder,
    open_warehouse,
    path_argument,
    print_json,
    target_option,
    warn,
)
from bloomery.hosts import default_engine, host_of
from bloomery_core.errors import BloomeryError, InvariantViolated, SpecWarning, batch

if TYPE_CHECKING:
    from bloomery_core.folder import ProjectFolder
    from bloomery_core.ir.project import ProjectIR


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

    if target and not steps:
        raise click.UsageError("only --steps reaches the warehouse, and so takes a --target.")
    try:
        folder = open_folder(path, catalog)
        ir = _compile(folder)
        if steps and ir.steps:
            _try_steps(ir, folder, target)
    except BloomeryError as error:
        if output_format != "json" or isinstance(error, InvariantViolated):
            raise
        print_json({"errors": [_entry(failure) for failure in error.failures], "warnings": []})
        raise click.exceptions.Exit(Exit.REFUSED) from error

    if output_format == "json":
        print_json({"errors": [], "warnings": [_entry(warning) for warning in ir.warnings]})
        return
    warn(ir.warnings, folder.root)
    click.echo(_summary(ir))


def _compile(folder: "ProjectFolder") -> "ProjectIR":
    """All that the host will do with the specs, short of writing a file."""
    from bloomery.compile import artifacts_of
    from bloomery_core.lower.project import lower_project

    ir = folder.build_ir()
    if host := host_of(folder.root):
        artifacts_of(ir, host, default_engine(folder.root), folder.naming())
    else:
        for part in lower_project(ir, folder.naming()).parts:
            part.lower()
    return ir


def _try_steps(ir: "ProjectIR", folder: "ProjectFolder", target: str | None) -> None:
    from bloomery.steps.purity import impure_steps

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


def _entry(found: BloomeryError | SpecWarning) -> dict[str, object]:
    at = found.at
    if isinstance(found, BloomeryError):
        source_path = found.source_path
    else:
        source_path = BloomeryError(found.message, at=at).source_path
    return {
        "code": found.code,
        "message": found.message,
        "file": at.file if at and at.file else None,
        "line": at.line if at and at.line else None,
        "column": at.column if at and at.line else None,
        "source_path": source_path,
        "hint": found.hint,
    }
