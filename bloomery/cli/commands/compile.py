from pathlib import Path

import click

from bloomery.cli.common import (
    Exit,
    catalog_option,
    counted,
    dialect_option,
    open_folder,
    path_argument,
    print_json,
    say,
    warn,
)
from bloomery.targets.hosts import default_engine, host_of


@click.command()
@path_argument
@click.option(
    "--target",
    type=click.Choice(("sqlmesh", "dbt", "cube", "metricflow")),
    help="What to generate.  [default: the project's host, or sqlmesh]",
)
@dialect_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the files into this folder, instead of printing them as JSON.",
)
@click.option("--check", is_flag=True, help="Write nothing; fail if --out is not up to date.")
@catalog_option
def command(
    path: Path | None,
    target: str | None,
    dialect: str | None,
    out: Path | None,
    check: bool,
    catalog: Path | None,
) -> None:
    """Generate a host project or a semantic layer as files.

    dbt and SQLMesh read the specs themselves, so this is for those who commit generated code.
    In --out, only files that an earlier run wrote are replaced or removed.
    """
    from bloomery.targets.compile import folder_artifacts
    from bloomery.targets.emitters import get_emitter
    from bloomery_core.emit import SemanticLayer
    from bloomery_core.engines import get_dialect
    from bloomery_core.project.output_folder import differences, write_artifacts

    if check and out is None:
        raise click.UsageError("--check needs --out, the folder to compare with.")
    folder = open_folder(path, catalog)
    target = target or host_of(folder.root) or "sqlmesh"
    dialect = dialect or default_engine(folder.root)
    ir = folder.build_ir()
    warn(ir.warnings, folder.root)
    if isinstance(emitter := get_emitter(target), SemanticLayer):
        warn(emitter.left_out(ir, get_dialect(dialect)), folder.root)
    artifacts = folder_artifacts(folder, ir, target, dialect)
    if out is None:
        print_json(artifacts)
    elif check:
        found = differences(out, artifacts)
        for name, how in found.items():
            click.echo(f"{how}: {out / name}")
        if found:
            say(f"{out} is out of date. Run this command without --check, and commit the result.")
            raise click.exceptions.Exit(Exit.REFUSED)
        say(f"{out} is up to date.")
    else:
        found = write_artifacts(out, artifacts)
        removed = list(found.values()).count("stale")
        for artifact in artifacts:
            click.echo(out / artifact.path)
        changes = f"{len(found) - removed} written, {removed} removed"
        say(f"{counted(len(artifacts), 'file')} for {target} on {dialect}: {changes}.")
