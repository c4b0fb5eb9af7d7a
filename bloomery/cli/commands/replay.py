import click

from bloomery.cli.common import counted, open_folder, open_warehouse, say, target_option
from bloomery_core.errors import MissingReference, suggest


@click.command()
@click.argument("entity", required=False)
@target_option
def command(entity: str | None, target: str | None) -> None:
    """Judge rejected rows again, and merge those that now pass.

    Build with the corrected specs first. Without ENTITY it replays every incremental entity,
    parents before children. Running it twice changes nothing.
    """
    from bloomery_core.lower.project import lower_project

    folder = open_folder(None)
    ir = folder.build_ir()
    if entity is not None and entity not in ir.entity_named:
        raise MissingReference(
            f"there is no entity '{entity}'", hint=suggest(entity, ir.entity_named)
        )

    with open_warehouse(folder, target) as warehouse:
        blueprint = lower_project(ir, warehouse.naming)
        replays = [each for each in blueprint.replays if entity in (None, each.entity)]
        for replay in replays:
            [(before,)] = warehouse.run([replay.unresolved])
            [(after,)] = warehouse.run([*replay.statements, replay.unresolved])
            resolved = counted(before - after, "reject")
            click.echo(f"{replay.entity}: {resolved} resolved, {after:,} still open")
    if replays:
        say("The next build brings the marts up to date.")
    else:
        say(
            "Nothing to replay: only an incremental entity with a quarantine needs it. "
            "A full entity takes its rows back on the next build."
        )
