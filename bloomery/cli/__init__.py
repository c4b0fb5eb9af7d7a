"""The `bloomery` command.

Each module in `commands/` defines a `command` named after the file. It imports what it needs
inside the function, so that `--help` stays quick.
"""

import io
import pkgutil
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from bloomery.cli import commands
from bloomery.cli.common import Exit, refuse, say
from bloomery.cli.overview import EXAMPLES, JOBS
from bloomery_core import __version__
from bloomery_core.base.errors import BloomeryError, InvariantViolated, suggest

__all__ = ["main"]

_EXTRA_OF_MODULE = {
    "anyio": "mcp",
    "dbt": "dbt",
    "dbt_common": "dbt",
    "lsprotocol": "lsp",
    "mcp": "mcp",
    "metricflow": "metrics",
    "metricflow_semantic_interfaces": "metrics",
    "metricflow_semantics": "metrics",
    "pygls": "lsp",
    "sqlmesh": "sqlmesh",
}


class MissingExtra(BloomeryError):
    """The command needs an optional part of the installation."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        command.name, command.epilog = cmd_name, f"\b\nExample:\n  {EXAMPLES[cmd_name]}"
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, EXAMPLES))
        for job, names in JOBS.items():
            found = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), c.get_short_help_str(200)) for name, c in found if c]
                )

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        known = self.list_commands(ctx)
        if args[0] not in known and not ctx.resilient_parsing:
            ctx.fail(f"there is no command '{args[0]}'; {suggest(args[0], known)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except (Exception, KeyboardInterrupt) as error:
            if _was_interrupted(error):
                ctx.exit(Exit.INTERRUPTED)
            if refusal := _as_refusal(error):
                refuse(refusal)
            say(f"{traceback.format_exc()}\nThis is a bug in bloomery {__version__}.")
            ctx.exit(Exit.BUG)


def _was_interrupted(error: BaseException | None) -> bool:
    """DuckDB turns Ctrl-C into an error of its own, and a host may wrap that."""
    if error is None:
        return False
    return isinstance(error, KeyboardInterrupt) or _was_interrupted(error.__context__)


def _extra_of(module: str) -> str | None:
    from bloomery_core.engines import DIALECT_NAMES, get_dialect

    drivers = {engine.driver: engine.extra for engine in map(get_dialect, DIALECT_NAMES)}
    return (drivers | _EXTRA_OF_MODULE).get(module)


def _as_refusal(error: BaseException) -> BloomeryError | None:
    """None for what the user cannot mend."""
    match error:
        case InvariantViolated():
            return None
        case BloomeryError():
            return error
        case ModuleNotFoundError(name=str(name)) if extra := _extra_of(name):
            return MissingExtra(
                f"this command needs the Python package '{name}', which is not installed",
                hint=f'in a clone of bloomery, run: pip install ".[{extra}]"',
            )
        case OSError(filename=filename, strerror=str(reason)):
            return BloomeryError(
                f"cannot use '{filename}': {reason}" if filename else reason,
                hint="check the path, its permissions and the free space",
            )
    return None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="bloomery %(version)s")
def main() -> None:
    """Short YAML specs become a checked warehouse under plain dbt and SQLMesh.

    Start with `bloomery init shop`. Exit codes: 0 done, 1 refused, 2 wrong usage, 3 a bug.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
