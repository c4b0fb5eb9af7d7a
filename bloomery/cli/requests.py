"""The flags that `query` and `explain` share, and the plan that they ask for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from bloomery.cli.common import Command, say

if TYPE_CHECKING:
    from bloomery_core.base.naming import NamingPolicy
    from bloomery_core.ir.project import ProjectIR
    from bloomery_core.metrics.planner.plan import QueryPlan
    from bloomery_core.metrics.planner.request import MetricRequest, RowPolicy

_PERIODS = ("month", "quarter", "year")
_GRAINS = ("hour", "day", "week", *_PERIODS, *(f"fiscal_{each}" for each in _PERIODS))
_LISTS = {"multiple": True, "metavar": "A,B"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "--metrics": {**_LISTS, "help": "The metrics to compute."},
    "--by": {**_LISTS, "help": "The dimensions to group by, such as month or region."},
    "--where": {"multiple": True, "metavar": "JSON", "help": 'A filter: {"status": "paid"}.'},
    "--grain": {"type": click.Choice(_GRAINS), "help": "Group each date role by this period."},
    "--order-by": {**_LISTS, "help": "Sort by these; 'revenue desc' puts the largest first."},
    "--limit": {"type": click.IntRange(1, sys.maxsize), "metavar": "N", "help": "The most rows."},
    "--fill": {"is_flag": True, "help": "A row for each period, with 0 for a sum or a count."},
    "--rows": {"is_flag": True, "help": "List the mart's rows behind the numbers."},
}

policy_option = click.option(
    "--policy",
    multiple=True,
    metavar="'DIMENSION OP VALUE'",
    help="Read only these rows, as in 'region eq EU' or 'region in EU,UK'.",
)


def request_options(command: Command) -> Command:
    command = policy_option(command)
    for flag, settings in reversed(_OPTIONS.items()):
        command = click.option(flag, **settings)(command)
    return command


def policy_of(texts: tuple[str, ...]) -> "RowPolicy | None":
    from bloomery.questions.arguments import read_policy

    if len(texts) > 1:
        raise click.UsageError("a request has one --policy; put other conditions in --where.")
    with _as_usage_errors():
        return next(map(read_policy, texts), None)


@dataclass(frozen=True)
class Question:
    request: "MetricRequest"
    policy: "RowPolicy | None"

    @classmethod
    def from_flags(cls, policy: tuple[str, ...], **flags: Any) -> "Question":
        from bloomery.questions.arguments import names_in, read_request

        if not names_in(flags["metrics"]):
            raise click.UsageError("name the metrics with --metrics; `bloomery query` lists them.")
        with _as_usage_errors():
            return cls(read_request(**flags), policy_of(policy))

    def plan(self, ir: "ProjectIR", naming: "NamingPolicy", dialect: str) -> "QueryPlan":
        from bloomery_core.metrics.planner.hydration import LruManifestHydrator
        from bloomery_core.metrics.planner.planner import MetricFlowPlanner

        planner = MetricFlowPlanner(LruManifestHydrator(naming), max_limit=sys.maxsize)
        plan = planner.plan(ir, self.request, dialect=dialect, policy=self.policy)
        for warning in plan.warnings:
            say(f"warning: {warning}")
        return plan


@contextmanager
def _as_usage_errors() -> Iterator[None]:
    from bloomery.questions.arguments import BadArgument

    try:
        yield
    except BadArgument as error:
        flag = "--" + error.argument.replace("_", "-")
        raise click.BadParameter(str(error), param_hint=flag) from None
