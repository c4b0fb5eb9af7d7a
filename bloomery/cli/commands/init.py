import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import click

from bloomery.cli.common import DATA, ENGINES, open_folder, say
from bloomery.cli.reading import reading_options
from bloomery.onboarding.loading.options import Mode, ReadOptions
from bloomery.targets.hosts import BUILD_COMMANDS, HOSTS, host_of, open_warehouse
from bloomery_core.base.engine_names import DEFAULT_ENGINE

_SAMPLES = {
    "shop": "bloomery query --metrics revenue --by ordered_month",
    "saas": "bloomery query --metrics recurring_revenue,churn_rate --by quarter",
    "events": "bloomery query --metrics cost_per_signup --by channel",
}
"""The templates that come with data, and a first question for each."""


@click.command(options_metavar="[OPTIONS]")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.argument("more_files", metavar="", nargs=-1, type=DATA)
@click.option("--host", type=click.Choice(HOSTS), help="What builds the models.  [default: dbt]")
@click.option(
    "--engine", type=click.Choice(ENGINES), help=f"What runs them.  [default: {DEFAULT_ENGINE}]"
)
@click.option(
    "--template",
    type=click.Choice((*_SAMPLES, "empty")),
    help="A sample warehouse with its data, or no specs.  [default: shop]",
)
@click.option(
    "--from",
    "files",
    metavar="FILE...",
    multiple=True,
    type=DATA,
    help="Load these files, and draft specs from them.",
)
@click.option(
    "--committed",
    is_flag=True,
    help="Keep the generated models in git, for dbt v2 and dbt Cloud, which run no plugins.",
)
@reading_options
def command(
    folder: Path,
    more_files: tuple[Path, ...],
    host: str | None,
    engine: str | None,
    template: str | None,
    files: tuple[Path, ...],
    committed: bool,
    options: ReadOptions,
    mode: Mode,
) -> None:
    """Start a project, or add bloomery to a dbt or SQLMesh one.

    DIR is new, empty, or an existing project. Nothing in it is overwritten.
    """
    # Click has no option with any number of values, so the later files come as arguments.
    if more_files and not files:
        raise click.UsageError(
            f"got a second DIR, '{more_files[0]}'. Put --from before data files."
        )
    if files and template in _SAMPLES:
        raise click.UsageError("--from starts from your own data, so it takes no sample.")
    if not files and (mode or options != ReadOptions()):
        raise click.UsageError("the options for reading files need --from FILE.")
    if committed and (host_of(folder) or host) == "sqlmesh":
        raise click.UsageError("--committed is for dbt. SQLMesh always reads the specs itself.")
    files += more_files

    question = None
    if existing := host_of(folder):
        prepare = partial(_adopt, folder, existing, host, engine, template, committed)
        host = existing
    else:
        host, template = host or "dbt", template or ("empty" if files else "shop")
        prepare = partial(
            _create, folder, host, engine or DEFAULT_ENGINE, template, files, committed
        )
        question = _SAMPLES.get(template)
    if files:
        question = _start_from(files, options, mode, folder, prepare)
    else:
        prepare()

    steps = [] if folder.resolve() == Path.cwd() else [f"cd {shlex.quote(str(folder))}"]
    if committed:
        steps += _commit_output(folder)
    if question is None:
        steps += ["bloomery load FILE...", "bloomery draft   # or write specs/*.yaml yourself"]
        steps += ["bloomery compile"] if committed else []
    steps += [BUILD_COMMANDS[host], question or "bloomery query"]
    say("\nNext:" + "".join(f"\n  {step}" for step in steps))


def _create(
    root: Path, host: str, engine: str, template: str, files: Sequence[Path], commits: bool
) -> None:
    from bloomery.onboarding.scaffold.existing_project import adopt
    from bloomery.onboarding.scaffold.new_project import write_project
    from bloomery_core.engines import get_dialect

    write_project(root, host, engine, template, files, commits=commits)
    if commits:
        adopt(root, host, commits=True, engine=engine)
    click.echo(f"Started a {host} project on {engine} in {root}")
    if not get_dialect(engine).is_embedded:
        say("It connects by environment variables, which its README.md lists.")


def _adopt(
    root: Path,
    host: str,
    asked: str | None,
    engine: str | None,
    template: str | None,
    commits: bool,
) -> None:
    from bloomery.onboarding.scaffold import InitError
    from bloomery.onboarding.scaffold.existing_project import adopt

    if asked not in (None, host) or template in _SAMPLES:
        flag = "--template" if template in _SAMPLES else "--host"
        raise InitError(
            f"'{root}' is a {host} project already", hint=f"leave out {flag}, or name a new folder"
        )
    changes = adopt(root, host, commits=commits, engine=engine)
    click.echo("\n".join(changes) or f"{root} has all that it needs; nothing changed")
    if engine and not commits:
        say(f"--engine applies to new projects only; this one keeps its own {host} connection.")


def _commit_output(root: Path) -> list[str]:
    """Writes the models for the first time, and returns the steps that remain."""
    from bloomery.cli.commands.compile import Job
    from bloomery.onboarding.scaffold.committed import (
        HOOKS_FILE,
        place_in_repository,
        uninstall_plugins_package,
    )

    Job.of(open_folder(root)).write()
    uninstall_plugins_package(root)
    if place_in_repository(root):
        say(f"Move {HOOKS_FILE} and .github/ to the top of the repository, where they are read.")
    return ["pre-commit install", "dbt deps"]


def _start_from(
    files: Sequence[Path], options: ReadOptions, mode: Mode, root: Path, prepare: Callable[[], None]
) -> str:
    """Returns a first question to ask. The files are read first: a bad one leaves no trace."""
    from bloomery.cli.commands.draft import draft_and_report
    from bloomery.cli.commands.load import land_and_report
    from bloomery.onboarding.drafting.questions import first_question
    from bloomery.onboarding.loading.scratch import open_scratch
    from bloomery.onboarding.loading.staging import stage

    with open_scratch() as scratch:
        batches = stage(files, None, options, scratch)
        prepare()
        folder = open_folder(root)
        with open_warehouse(folder) as warehouse:
            land_and_report(batches, folder, warehouse, scratch, mode)
            tables = list(dict.fromkeys(batch.table for batch in batches))
            return first_question(draft_and_report(tables, folder, warehouse))
