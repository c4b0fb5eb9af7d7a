"""A plan for a terminal, and for a pull request."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from bloomery.cli.columns import aligned
from bloomery.cli.common import counted
from bloomery_core.analysis.changes.plan import Change, Plan
from bloomery_core.analysis.changes.traits import ChangeClass
from bloomery_core.project.report import printable

_HOST_NAMES = {"dbt": "dbt", "sqlmesh": "SQLMesh"}
_LONGEST_DETAIL = 300
MOST_ROWS = 100
"""With the limit on a detail, this keeps a comment within what code hosts accept."""

Instructions = Mapping[str, list[str]]


def as_table(plan: Plan, instructions: Instructions, data: Iterable[str] = ()) -> Iterator[str]:
    yield _headline(plan)
    if not plan.has_changes:
        return
    yield ""
    yield from aligned((each.change_class, _subject(each), _detail(each)) for each in _shown(plan))
    if reach := [(label, ", ".join(names)) for label, names in _reach(plan)]:
        yield ""
        yield from aligned(reach, indent="")
    yield from data
    for host, lines in instructions.items():
        yield f"\nTo apply it with {_HOST_NAMES[host]}:"
        yield from (f"  {line}" for line in lines)


def as_markdown(plan: Plan, instructions: Instructions, data: Iterable[str] = ()) -> Iterator[str]:
    yield f"### bloomery plan: {_headline(plan)}"
    if not plan.has_changes:
        return
    changes = _shown(plan)
    yield "\n| Class | Subject | Change |\n|---|---|---|"
    for each in changes[:MOST_ROWS]:
        is_breaking = each.change_class == ChangeClass.BREAKING
        label = f"**{each.change_class}**" if is_breaking else each.change_class
        yield f"| {label} | `{_subject(each)}` | {inert(_detail(each))} |"
    if len(changes) > MOST_ROWS:
        yield f"\nAnd {len(changes) - MOST_ROWS:,} more, none of them more severe."
    if reach := _reach(plan):
        yield ""
        yield from (f"- **{label}:** `{'`, `'.join(names)}`" for label, names in reach)
    yield from data
    for host, lines in instructions.items():
        yield "\n".join([f"\nTo apply it with {_HOST_NAMES[host]}:\n", "```sh", *lines, "```"])


def _headline(plan: Plan) -> str:
    if not plan.has_changes:
        return "No changes."
    counts = Counter(each.change_class for each in _shown(plan))
    classes = ", ".join(
        f"{counts[each]:,} {each}" for each in reversed(ChangeClass) if counts[each]
    )
    return f"{counted(counts.total(), 'change')} ({classes})"


def _shown(plan: Plan) -> list[Change]:
    """The gravest first. A new entity's fields go without saying."""
    new = {
        c.entity for c in plan.changes if c.subject.startswith("entity:") and c.detail == "added"
    }
    changes = (c for c in plan.changes if c.entity not in new or c.subject.startswith("entity:"))
    return sorted(changes, key=lambda each: -each.change_class.severity)


def _subject(change: Change) -> str:
    is_part = change.subject.startswith(("field:", "quality:"))
    return f"{change.subject} ({change.entity})" if is_part else change.subject


def _detail(change: Change) -> str:
    cited = f", cited by {', '.join(change.citations)}" if change.citations else ""
    text = change.detail + cited
    return text if len(text) <= _LONGEST_DETAIL else text[:_LONGEST_DETAIL] + "..."


def _reach(plan: Plan) -> list[tuple[str, tuple[str, ...]]]:
    reach = {
        "Backfill": plan.backfill_scope.entities,
        "Replay": plan.replay_scope.entities,
        "Affected metrics": plan.downstream_impact,
        "Affected exposures": plan.affected_exposures,
    }
    return [(label, names) for label, names in reach.items() if names]


def inert(text: str) -> str:
    """A code span, in which no markup, link or mention takes effect."""
    text = printable(text).replace("|", "\\|")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
