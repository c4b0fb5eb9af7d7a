from pathlib import Path

import click

from bloomery.cli.common import format_option, print_json

_KINDS = ("catalog", "entity_model", "exposures", "mapping", "marts", "metrics", "steps", "tests")


@click.command()
@click.option("--kind", type=click.Choice(_KINDS), help="Only this kind of document.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write <kind>.json into this folder, instead of printing.",
)
@format_option("json")
def command(kind: str | None, out: Path | None, output_format: str) -> None:
    """Print the JSON Schema of each kind of spec.

    After an upgrade, `bloomery schema --out .schemas` renews a project's editor help.
    """
    from bloomery.onboarding.scaffold.editor import schema_files
    from bloomery_core.analysis.json_schema import all_spec_schemas, spec_json_schema
    from bloomery_core.spec import SpecKind

    if out is None:
        print_json(spec_json_schema(SpecKind(kind)) if kind else all_spec_schemas())
        return
    out.mkdir(parents=True, exist_ok=True)
    for name, text in schema_files().items():
        if kind in (None, Path(name).stem):
            (out / name).write_text(text, "utf-8", newline="\n")
            click.echo(out / name)
