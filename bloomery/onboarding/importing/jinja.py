"""What a model's Jinja and settings did that plain SQL will not go on doing."""

import re
from collections.abc import Iterator

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.manifest import Node
from bloomery.onboarding.importing.originals import Originals
from bloomery.onboarding.importing.spines import spines_in

_PLAIN = ("view", "table", "ephemeral", "incremental", "materialized_view")
_CHANGING = re.compile(
    r"\b(target\.(name|profile_name)|env_var|run_started_at|invocation_id)\b|\.(utc)?now\(|\.today\("
)
_QUERIES = re.compile(r"\b(run_query|statement)\s*\(")
_KNOWN_QUERIES = ("get_column_values", "get_intervals_between")
_LOOKS = re.compile(r"\badapter\.get_(columns_in_)?relation\s*\(")
_VARIABLES = re.compile(r"""\bvar\s*\(\s*(?:['"]([\w:]+)['"]\s*[,)])?""")
_TABLE_VARIABLES = re.compile(r"""(?i)\b(?:from|join)\s+\{\{\s*var\s*\(\s*['"](\w+)""")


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
    if any(each.moves and not each.bounds for each in spines_in(originals.sql(node).tree)):
        raise Untranslatable("its `date_spine` moves, and `periods` cannot count its rows")
    # A source that the original was built without is an optional one.
    for each in _looked_for_in_vain(node, originals):
        if each.kind != "source" or not originals.is_built(node):
            reason = f"its Jinja looks at {each.name}, which is not built: run `dbt build`"
            raise Untranslatable(reason)


def lost_habits(node: Node, originals: Originals) -> Iterator[str]:
    jinja = originals.manifest.jinja(node)
    if "get_column_values" in jinja:
        yield "its Jinja listed a column's values, and the SQL keeps today's"
    if _LOOKS.search(jinja):
        yield "its Jinja looked up a table's columns, and the SQL keeps today's"
    for each in _looked_for_in_vain(node, originals):
        yield f"{each.name} does not exist, so the SQL does not read it; import anew if it comes"
    tables = _TABLE_VARIABLES.findall(node.data["raw_code"])
    if names := {*_VARIABLES.findall(jinja)} - {*tables}:
        listed = ", ".join(f"`var({name})`" for name in sorted(names))
        yield f"the SQL keeps today's value of {'each `var()`' if '' in names else listed}"
    if node.config.get("pre-hook") or node.config.get("post-hook"):
        yield "its hooks are not imported"


def _looked_for_in_vain(node: Node, originals: Originals) -> Iterator[Node]:
    jinja = originals.manifest.jinja(node)
    if _QUERIES.search(jinja) or _LOOKS.search(jinja):
        stored = (each for each in node.parents if each.config.get("materialized") != "ephemeral")
        yield from (each for each in stored if not originals.is_built(each))
