import click

from bloomery.cli.common import format_option, open_folder, print_json, target_option
from bloomery.targets.hosts import open_warehouse


@click.command()
@click.argument("entity")
@click.argument("key", nargs=-1, metavar="KEY=VALUE...")
@click.option("--allow-pii", is_flag=True, help="Show personal values. A secret is never shown.")
@format_option("table", "json")
@target_option
def command(
    entity: str, key: tuple[str, ...], allow_pii: bool, output_format: str, target: str | None
) -> None:
    """Tell what became of one key's source rows, and why.

    It only reads the warehouse.
    """
    from bloomery.onboarding.progress import show_progress
    from bloomery.stories.keys import entity_named, read_key
    from bloomery.stories.report import as_text
    from bloomery.stories.telling import read_story

    folder = open_folder(None)
    ir = folder.build_ir()
    subject = entity_named(ir, entity)
    given = dict(each.split("=", 1) for each in key if "=" in each)
    if len(given) < len(key):
        example = " ".join(f"{name}=..." for name in subject.key)
        raise click.UsageError(f"name each field of the key once, as in {example}")
    read_key(subject, given)
    with open_warehouse(folder, target) as warehouse, show_progress() as progress:
        story = read_story(
            ir, warehouse, entity, given, allow_pii=allow_pii, progress=progress.begin
        )
    if output_format == "json":
        print_json(story)
    else:
        click.echo(as_text(story, subject, folder.root))
