"""What a model's Jinja and settings did that plain SQL will not go on doing."""

import re
from collections.abc import Iterator

from sqlglot import exp

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.manifest import Node
from bloomery.onboarding.importing.originals import Originals
from bloomery_core.steps.bodies import is_volatile

_PLAIN = ("view", "table", "ephemeral", "incremental", "materialized_view")
_CHANGING = re.compile(
    r"\b(target\.(name|profile_name)|env_var|run_started_at|invocation_id)\b|\.(utc)?now\(|\.today\("
)
_QUERIES = re.compile(r"\b(run_query|statement)\s*\(")
_KNOWN_QUERIES = ("get_column_values", "get_intervals_between")
_SPINE = ("rawdata", "all_periods", "filtered")
"""The CTEs of `date_spine`."""
_LOOKS = re.compile(r"\badapter\.get_(columns_in_)?relation\s*\(")
_VARIABLES = re.compile(r"\bvar\s*\(")


def require_fixed_sql(node: Node, originals: Originals) -> None:
    """Today's compiled SQL must be that of any day and any target."""
    if node.data["language"] != "sql":
        raise Untranslatable("it is a Python model")
    if (kind := node.config["materialized"]) not in _PLAIN:
        raise Untranslatable(f"it has the materialization '{kind}'")
    if node.config.get("sql_header"):
        raise Untranslatable("it has a `sql_header`")
    jinja = originals.manifest.jinja(node)
    if found := _CHANGING.search(jinja):
        what = found[0].strip(".(")
        raise Untranslatable(f"its Jinja reads `{what}`, so its SQL may differ from run to run")
    if _QUERIES.search(originals.manifest.jinja(node, but=_KNOWN_QUERIES)):
        raise Untranslatable("its Jinja runs a query, whose answer may differ from run to run")
    if _has_moving_spine(originals.sql(node).tree):
        raise Untranslatable(
            "its `date_spine` counts its rows anew on each run; `periods` does that in a SQL model"
        )
    if _QUERIES.search(jinja) or _LOOKS.search(jinja):
        for each in node.parents:
            if each.config.get("materialized") != "ephemeral" and not originals.is_built(each):
                reason = f"its Jinja looks at {each.name}, which is not built: run `dbt build`"
                raise Untranslatable(reason)


def _has_moving_spine(tree: exp.Expr) -> bool:
    for clause in tree.find_all(exp.With):
        if tuple(each.alias.lower() for each in clause.expressions) == _SPINE:
            bounds = [part for cte in clause.expressions[1:] for part in cte.walk()]
            read = {each.name.lower() for each in bounds if isinstance(each, exp.Table)}
            if any(map(is_volatile, bounds)) or read - {*_SPINE}:
                return True
    return False


def lost_habits(node: Node, originals: Originals) -> Iterator[str]:
    jinja = originals.manifest.jinja(node)
    if "get_column_values" in jinja:
        yield "its Jinja listed a column's values, and the SQL keeps today's"
    if _LOOKS.search(jinja):
        yield "its Jinja looked up a table's columns, and the SQL keeps today's"
    if _VARIABLES.search(jinja):
        yield "the SQL keeps today's value of each `var()`"
    if node.config.get("pre-hook") or node.config.get("post-hook"):
        yield "its hooks are not imported"
