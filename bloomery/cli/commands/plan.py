import signal
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import (
    FOLDER,
    Exit,
    catalog_option,
    counted,
    errors_in,
    format_option,
    open_folder,
    print_json,
    say,
    target_option,
)
from bloomery.targets.hosts import HOSTS, host_of, open_warehouse
from bloomery_core.base.errors import BloomeryError
from bloomery_core.project.folder import ProjectFolder, read_folder
from bloomery_core.project.root import SETTINGS_FILE

if TYPE_CHECKING:
    from bloomery.preview.data_plan import DataPlan
    from bloomery_core.ir.project import ProjectIR

_CLASSES = ("additive", "widening", "rename", "restating", "breaking")


@click.command()
@click.argument("folders", metavar="[OLD] [NEW]", type=FOLDER, nargs=-1)
@click.option("--against", metavar="GIT_REF", help="Take the old version from this commit.")
@catalog_option
@format_option("table", "json", "markdown")
@click.option(
    "--fail-on",
    type=click.Choice(_CLASSES, case_sensitive=False),
    help="Exit with 1 if a change is of this class, or of a later one.",
)
@click.option(
    "--data",
    "with_data",
    is_flag=True,
    help="Also build both versions in a scratch schema, and compare their rows and metrics.",
)
@target_option
def command(
    folders: tuple[Path, ...],
    against: str | None,
    catalog: Path | None,
    output_format: str,
    fail_on: str | None,
    with_data: bool,
    target: str | None,
) -> None:
    """Classify the changes between two versions, and say how to apply them.

    Give the two folders, or --against and at most the new one.
    """
    from bloomery.cli.planning.instructions import instructions
    from bloomery.cli.planning.report import as_markdown, as_table
    from bloomery_core.analysis.changes.plan import plan
    from bloomery_core.analysis.changes.rollout import rollout
    from bloomery_core.analysis.changes.traits import ChangeClass

    if len(folders) not in ((2,) if against is None else (0, 1)):
        raise click.UsageError("give OLD and NEW, or --against GIT_REF and at most one folder.")
    if target and not with_data:
        raise click.UsageError("only --data reaches the warehouse, and so takes a --target.")
    folder = open_folder(folders[-1] if folders else None, catalog)
    new = folder.build_ir()
    if against is not None:
        old = _committed(against, folder.root, catalog)
    else:
        old = _old_version(folders[0], catalog, str(folders[0]))

    found = plan(old, new)
    data = _measured(old, new, folder, target) if with_data else None
    if output_format == "json":
        print_json({**vars(found), "data": data} if data else found)
    else:
        hosts = [host] if (host := host_of(folder.root)) else HOSTS
        steps = found.has_changes and rollout(found, old, new, folder.naming())
        commands = {host: instructions(steps, host) for host in hosts} if steps else {}
        render = as_markdown if output_format == "markdown" else as_table
        click.echo("\n".join(render(found, commands, _lines(data, output_format) if data else ())))

    if data and data.blocked:
        say("\nThe new specs would not build on today's sources.")
        raise click.exceptions.Exit(Exit.REFUSED)
    if fail_on:
        least = ChangeClass(fail_on).severity
        if failing := sum(each.change_class.severity >= least for each in found.changes):
            say(
                f"\n--fail-on {fail_on} is set, and the plan has {counted(failing, 'such change')}."
            )
            raise click.exceptions.Exit(Exit.REFUSED)


def _measured(
    old: "ProjectIR | None", new: "ProjectIR", folder: ProjectFolder, target: str | None
) -> "DataPlan":
    from bloomery.onboarding.progress import show_progress
    from bloomery.preview.data_plan import measure_edit

    # CI cancels a job with this signal, and the scratch schema must go all the same.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with show_progress() as progress, open_warehouse(folder, target) as warehouse:
            return measure_edit(old, new, warehouse, progress=progress.begin)
    finally:
        signal.signal(signal.SIGTERM, usual)


def _lines(data: "DataPlan", output_format: str) -> Iterable[str]:
    from bloomery.cli.planning.data_report import data_markdown, data_table

    return data_markdown(data) if output_format == "markdown" else data_table(data)


def _committed(ref: str, root: Path, catalog: Path | None) -> "ProjectIR | None":
    """None if the commit does not have the project yet."""
    from bloomery.cli.planning.git import check_out

    with TemporaryDirectory() as scratch:
        then = check_out(ref, root, Path(scratch))
        marker = SETTINGS_FILE if (root / SETTINGS_FILE).exists() else "**/*.y*ml"
        return _old_version(then, catalog, ref) if any(then.glob(marker)) else None


def _old_version(root: Path, catalog: Path | None, name: str) -> "ProjectIR":
    with errors_in(root):
        try:
            return read_folder(root, catalog).build_ir()
        except BloomeryError:
            say(f"The old version, {name}, does not compile:\n")
            raise
