"""The flags that `query` and `explain` share, and the plan that they ask for."""

import json
import re
import sys
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from bloomery.cli.common import Command, say

if TYPE_CHECKING:
    from bloomery_core.ir.project import ProjectIR
    from bloomery_core.naming import NamingPolicy
    from bloomery_core.planner.plan import QueryPlan
    from bloomery_core.planner.request import MetricRequest, OrderSpec, RowPolicy

_GRAINS = ("hour", "day", "week", "month", "quarter", "year")
_LISTS = {"multiple": True, "metavar": "A,B"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "--metrics": {**_LISTS, "help": "The metrics to compute."},
    "--by": {**_LISTS, "help": "The dimensions to group by."},
    "--where": {"multiple": True, "metavar": "JSON", "help": 'A filter: {"status": "paid"}.'},
    "--grain": {"type": click.Choice(_GRAINS), "help": "Group each date role by this period."},
    "--order-by": {**_LISTS, "help": "Sort by these; 'revenue desc' puts the largest first."},
    "--limit": {"type": click.IntRange(1, sys.maxsize), "metavar": "N", "help": "The most rows."},
    "--policy": {
        "multiple": True,
        "metavar": "'DIMENSION OP VALUE'",
        "help": "Read only these rows, as in 'region eq EU' or 'region in EU,UK'.",
    },
}


def request_options(command: Command) -> Command:
    for flag, settings in reversed(_OPTIONS.items()):
        command = click.option(flag, **settings)(command)
    return command


@dataclass(frozen=True)
class Question:
    request: "MetricRequest"
    policy: "RowPolicy | None"

    @classmethod
    def from_flags(cls, flags: dict[str, Any]) -> "Question":
        from bloomery_core.planner.documents import parse_filter_json
        from bloomery_core.planner.request import MetricRequest

        if not (metrics := _items(flags["metrics"])):
            raise click.UsageError("name the metrics with --metrics; `bloomery query` lists them.")
        if len(flags["policy"]) > 1:
            raise click.UsageError("a request has one --policy; put other conditions in --where.")
        filters = (parse_filter_json(_document(text, "--where")) for text in flags["where"])
        request = MetricRequest(
            metrics=metrics,
            dimensions=_items(flags["by"]),
            filters=tuple(clause for clauses in filters for clause in clauses),
            time_grain=flags["grain"],
            order_by=tuple(term for text in flags["order_by"] for term in _ordering(text)),
            limit=flags["limit"],
        )
        return cls(request, next(map(_policy, flags["policy"]), None))

    def plan(self, ir: "ProjectIR", naming: "NamingPolicy", dialect: str) -> "QueryPlan":
        from bloomery_core.planner.hydration import LruManifestHydrator
        from bloomery_core.planner.planner import MetricFlowPlanner

        planner = MetricFlowPlanner(LruManifestHydrator(naming), max_limit=sys.maxsize)
        plan = planner.plan(ir, self.request, dialect=dialect, policy=self.policy)
        for warning in plan.warnings:
            say(f"warning: {warning}")
        return plan


def _items(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(item.strip() for text in texts for item in text.split(",") if item.strip())


def _document(text: str, flag: str) -> Any:
    try:
        return json.loads(text, parse_float=Decimal, object_pairs_hook=_without_repeats)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise click.BadParameter(f"cannot read this JSON: {error}", param_hint=flag) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep only the last of two conditions on one dimension."""
    document: dict[str, Any] = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"'{key}' comes twice; put both conditions in one object")
        document[key] = value
    return document


def _ordering(text: str) -> tuple["OrderSpec", ...]:
    from bloomery_core.planner.documents import parse_sort_json
    from bloomery_core.planner.request import OrderSpec

    if text.lstrip().startswith("{"):
        return parse_sort_json(_document(text, "--order-by"))
    terms = []
    for item in _items((text,)):
        match = re.fullmatch(r"-(\w+)|(\w+)(?:[\s:]+(asc|desc))?", item, re.IGNORECASE)
        if not match:
            message = f"write '{item}' as a name, then asc or desc if you like"
            raise click.BadParameter(message, param_hint="--order-by")
        is_descending = match[1] or (match[3] or "").lower() == "desc"
        terms.append(OrderSpec(match[1] or match[2], "desc" if is_descending else "asc"))
    return tuple(terms)


def _policy(text: str) -> "RowPolicy":
    from bloomery_core.planner.filters import Untyped
    from bloomery_core.planner.request import Op, RowPolicy

    words = text.split(maxsplit=2)
    if len(words) < 3 or words[1] not in tuple(Op):
        message = f"write 'DIMENSION OP VALUE', where OP is one of {', '.join(Op)}"
        raise click.BadParameter(message, param_hint="--policy")
    dimension, op, value = words[0], Op(words[1]), words[2].strip()
    if op == Op.IS_NULL:
        return RowPolicy(dimension, op, {"true": True, "false": False}.get(value.lower(), value))
    values = _items((value,)) if op in (Op.IN, Op.NOT_IN) else (value,)
    return RowPolicy(dimension, op, tuple(map(Untyped, values)))
