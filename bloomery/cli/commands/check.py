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
from bloomery_core.base.errors import BloomeryError, InvariantViolated, SpecWarning, batch

if TYPE_CHECKING:
    from bloomery.preflight.sources import SourceReport
    from bloomery_core.ir.project import ProjectIR
    from bloomery_core.project.folder import ProjectFolder


@click.command()
@path_argument
@catalog_option
@format_option("table", "json")
@click.option(
    "--steps", is_flag=True, help="Also run each step twice in the warehouse, and compare."
)
@click.option(
    "--warehouse",
    "sources",
    is_flag=True,
    help="Also check the real sources: their tables, columns, JSON paths and a sample of values.",
)
@target_option
def command(
    path: Path | None,
    catalog: Path | None,
    output_format: str,
    steps: bool,
    sources: bool,
    target: str | None,
) -> None:
    """Report every error and warning in the specs."""
    from bloomery.targets.compile import checked_ir
    from bloomery_core.project.report import as_entry

    if target and not (steps or sources):
        raise click.UsageError("only --warehouse and --steps connect, and so take a --target.")
    warnings: list[SpecWarning] = []
    report = None
    try:
        folder = open_folder(path, catalog)
        ir = checked_ir(folder)
        if sources:
            report = _check_sources(ir, folder, target)
            warnings += report.warnings
            if report.errors:
                raise batch(report.errors)
        if steps and ir.steps:
            _try_steps(ir, folder, target)
    except BloomeryError as error:
        if output_format != "json" or isinstance(error, InvariantViolated):
            if warnings:
                warn(warnings, folder.root)
            raise
        print_json(
            {"errors": [*map(as_entry, error.failures)], "warnings": [*map(as_entry, warnings)]}
        )
        raise click.exceptions.Exit(Exit.REFUSED) from error

    warnings[:0] = ir.warnings
    if output_format == "json":
        print_json({"errors": [], "warnings": [*map(as_entry, warnings)]})
        return
    warn(warnings, folder.root)
    click.echo(_summary(ir, report, len(warnings)))


def _check_sources(ir: "ProjectIR", folder: "ProjectFolder", target: str | None) -> "SourceReport":
    from bloomery.onboarding.progress import show_progress
    from bloomery.preflight.sources import source_report

    with show_progress() as progress, open_warehouse(folder, target) as warehouse:
        return source_report(ir, warehouse, progress=progress.begin)


def _try_steps(ir: "ProjectIR", folder: "ProjectFolder", target: str | None) -> None:
    from bloomery.cli.checking.purity import impure_steps

    with open_warehouse(folder, target) as warehouse:
        if impure := impure_steps(ir, warehouse):
            raise batch(impure)


def _summary(ir: "ProjectIR", report: "SourceReport | None", warnings: int) -> str:
    contents = [
        counted(len(ir.entities), "entity", "entities"),
        counted(len(ir.marts), "mart"),
        counted(sum(not metric.is_builtin for metric in ir.metrics), "metric"),
        *([counted(len(report.sources), "source")] if report else []),
    ]
    noted = f", with {counted(warnings, 'warning')}" if warnings else ""
    return f"ok: {', '.join(contents)}{noted}"
