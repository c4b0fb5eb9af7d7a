from pathlib import Path

import click

from bloomery.cli.common import catalog_option, path_argument, project_root, target_option
from bloomery.cli.requests import policy_of, policy_option


@click.command()
@path_argument
@policy_option
@click.option("--allow-pii", is_flag=True, help="Let the agent see and filter by personal data.")
@click.option(
    "--max-rows",
    type=click.IntRange(1, 1_000_000),
    default=500,
    show_default=True,
    metavar="N",
    help="The most rows in an answer.",
)
@target_option
@catalog_option
def command(
    path: Path | None,
    policy: tuple[str, ...],
    allow_pii: bool,
    max_rows: int,
    target: str | None,
    catalog: Path | None,
) -> None:
    """Let an agent ask for metrics, over the Model Context Protocol on stdio.

    It only reads, and takes no SQL.
    """
    from bloomery.servers.mcp.server import serve
    from bloomery.servers.mcp.tools import Tools

    root, catalog = project_root(path).resolve(), catalog and catalog.resolve()
    serve(Tools(root, catalog, target, policy_of(policy), allow_pii, max_rows))
