from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery.cli.common import (
    Exit,
    catalog_option,
    open_folder,
    path_argument,
    project_root,
    say,
    warn,
)
from bloomery_core.base.errors import BloomeryError

if TYPE_CHECKING:
    from bloomery_core.project.folder import ProjectFolder


@click.command()
@path_argument
@click.option(
    "--select",
    "-s",
    multiple=True,
    metavar="A,B",
    help="Only the tests with this name, subject or file. * stands for any letters.",
)
@click.option("--watch", is_flag=True, help="Run again on each save.")
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write the results as JUnit XML.",
)
@catalog_option
def command(
    path: Path | None,
    select: tuple[str, ...],
    watch: bool,
    junit: Path | None,
    catalog: Path | None,
) -> None:
    """Run the specs' tests in memory, with no warehouse."""
    patterns = [word for each in select for word in each.replace(",", " ").split()]
    if junit and junit.suffix.lower() != ".xml" and junit.is_file() and not _is_report(junit):
        raise click.BadParameter(f"'{junit}' is some other file.", param_hint="--junit")
    if watch:
        from bloomery.cli.watching import on_each_save

        on_each_save(
            project_root(path),
            lambda: _run(open_folder(path, catalog), patterns, junit),
            lambda: _inputs(open_folder(path, catalog)),
        )
    elif not _run(open_folder(path, catalog), patterns, junit):
        raise click.exceptions.Exit(Exit.REFUSED)


def _run(folder: "ProjectFolder", patterns: list[str], junit: Path | None) -> bool:
    from bloomery.testing.report import as_junit, as_text
    from bloomery.testing.running import Suite

    if junit and junit.is_file():
        junit.write_bytes(b"")  # or a refusal would leave the last run's results standing
    suite, results = Suite(folder, patterns), []
    warn(suite.warnings, folder.root)
    for result in suite.run():
        click.echo(as_text(result))
        results.append(result)
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(as_junit(results))
    failed = sum(not each.passed for each in results)
    click.echo(f"{len(results) - failed:,} passed, {failed:,} failed")
    if not results:
        say("The specs have no tests. Write some in a document that starts `tests_version: 1`.")
    return not failed


def _is_report(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(5) in (b"", b"<?xml")


def _inputs(folder: "ProjectFolder") -> object:
    """The specs, and when each file of rows was saved."""
    from bloomery.testing.checking import written_tests
    from bloomery.testing.csv_rows import find_file
    from bloomery_core.spec.written import Text

    saved = []
    for build in (each for test in written_tests(folder).values() for each in test.builds):
        for rows in (*build.given_.values(), *build.expect.values()):
            with suppress(BloomeryError):
                if isinstance(rows, Text):
                    saved.append(find_file(rows, folder.root).stat().st_mtime_ns)
    return folder.digest, saved
