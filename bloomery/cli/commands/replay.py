from typing import TYPE_CHECKING

import click

from bloomery.cli.common import counted, open_folder, say, target_option
from bloomery.targets.hosts import open_warehouse
from bloomery_core.base.errors import MissingReference, suggest

if TYPE_CHECKING:
    from bloomery_core.ir.project import ProjectIR


@click.command()
@click.argument("entity", required=False)
@target_option
def command(entity: str | None, target: str | None) -> None:
    """Judge rejected rows again, and merge those that now pass.

    Build with the corrected specs first. Without ENTITY it replays every incremental entity,
    parents before children. Running it twice changes nothing.
    """
    from bloomery_core.lower.project import lower_project
    from bloomery_core.warehouse import WarehouseError

    folder = open_folder(None)
    ir = folder.build_ir()
    if entity is not None and entity not in ir.entity_named:
        raise MissingReference(
            f"there is no entity '{entity}'", hint=suggest(entity, ir.entity_named)
        )

    with open_warehouse(folder, target) as warehouse:
        blueprint = lower_project(ir, warehouse.naming)
        replays = [each for each in blueprint.replays if entity in (None, each.entity)]
        replays.sort(key=lambda each: len(_ancestry(ir, each.entity)))
        for replay in replays:
            [(before,)] = warehouse.run([replay.unresolved])
            try:
                warehouse.run([replay.readiness])
            except WarehouseError as error:
                raise WarehouseError(
                    f"the tables of '{replay.entity}' were built from other specs, "
                    "or by an earlier release",
                    hint="build them again, and then replay",
                ) from error
            [(after,)] = warehouse.run([*replay.statements, replay.unresolved])
            resolved = counted(max(before - after, 0), "reject")
            click.echo(f"{replay.entity}: {resolved} resolved, {after:,} still open")
            [(incomplete,)] = warehouse.run([replay.incomplete])
            if incomplete:
                say(
                    f"{replay.entity}: {counted(incomplete, 'reject')} cannot be replayed, "
                    "because a reject keeps no secret value. A build judges such a row again "
                    "from the source; load it again if it has left."
                )
    if replays:
        say("The next build brings the marts up to date.")
    else:
        say(
            "Nothing to replay: only an incremental entity with a quarantine needs it. "
            "A full entity takes its rows back on the next build."
        )


def _ancestry(ir: "ProjectIR", name: str) -> set[str]:
    """An entity and all that its referential rules reach. A child's is larger than its parent's."""
    from bloomery_core.analysis.lineage.rules import parent_of, rules_of
    from bloomery_core.base.graphs import closure

    def parents(child: str) -> list[str]:
        entity = ir.entity_named[child]
        return [parent_of(entity, rule, ir) for rule in rules_of(entity) if rule.relationship]

    return closure([name], parents)
