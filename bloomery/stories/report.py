"""A story as text."""

from collections.abc import Iterator
from pathlib import Path

from bloomery.cli.columns import aligned
from bloomery.cli.common import counted
from bloomery.stories.story import KeyStory, Reason, StoryRow, Values, Withheld
from bloomery.stories.visibility import PII
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.terms import paths_in
from bloomery_core.project.folder import read_text
from bloomery_core.project.report import printable

MOST_ROWS = 50
_LONGEST = 120


def as_text(story: KeyStory, entity: Entity, root: Path) -> str:
    key = " ".join(f"{name}={_shown(value)}" for name, value in story.key.items())
    lines = [printable(f"{story.entity} {key}: {_summary(story, entity)}")]
    for note in story.notes:
        lines += _reason(note, root)
    if left := len(story.rows[:-MOST_ROWS]):
        lines += ["", f"The first {counted(left, 'row')} are only in --format json."]
    for row in story.rows[-MOST_ROWS:]:
        lines += ["", printable(f"Row {row.number} of {row.source}: {row.outcome}")]
        lines += (line for reason in row.reasons for line in _reason(reason, root))
        lines += aligned(_cells(row, entity), "    ")
    if versions := story.versions[-MOST_ROWS:]:
        some = f" (the last {MOST_ROWS})" * (len(story.versions) > MOST_ROWS)
        lines += ["", f"{'Versions' if entity.history else 'Published'}{some}"]
        table = [[*versions[0]], *([*map(_shown, each.values())] for each in versions)]
        lines += aligned(table, "    ")
    everything: list[Values] = [
        *story.versions,
        *(v for r in story.rows for v in (r.raw, r.values)),
    ]
    if any(PII in values.values() for values in everything):
        lines += ["", "Personal values are hidden. --allow-pii shows them."]
    return "\n".join(lines)


def _summary(story: KeyStory, entity: Entity) -> str:
    versions, rows = story.versions, [each for each in story.rows if each.is_in_source]
    if not versions:
        state = "not published"
    elif entity.history:
        current = sum(each["valid_to"] is None for each in versions)
        state = f"{counted(len(versions), 'version')}, {current or 'none'} current"
    else:
        state = "published" + f" as {len(versions):,} rows" * (len(versions) > 1)
    if entity.step:
        return state
    return f"{state}, with {counted(len(rows), 'row') if rows else 'no row'} in the source"


def _reason(reason: Reason, root: Path) -> Iterator[str]:
    yield f"  {printable(reason.message)}"
    if (at := reason.at) and at.line:
        line = read_text(root, at.file).split("\n")[at.line - 1 : at.line]
        yield printable(f"    {at.file}:{at.line}: {_cut(''.join(line).strip())}")


def _cells(row: StoryRow, entity: Entity) -> Iterator[tuple[str, ...]]:
    """Each field beside the source values that it was made from."""
    mapping = next((each for each in entity.mappings if str(each.source) == row.source), None)
    read = {f.field: paths_in(f.value) for f in mapping.fields} if mapping else {}
    read |= {name: (path,) for name, path in mapping.ingestion} if mapping else {}
    unread = dict(row.raw)
    for name, value in row.values.items():
        paths = [path for path in map(str, read.get(name, ())) if path in row.raw]
        for path in paths:
            unread.pop(path, None)
        yield from ((path, _quoted(row.raw[path]), "", "", "") for path in paths[:-1])
        start = (paths[-1], _quoted(row.raw[paths[-1]]), "->") if paths else ("", "", "")
        yield (*start, name, _shown(value))
    yield from ((path, _quoted(value), "", "", "") for path, value in unread.items())


def _quoted(value: str | Withheld | None) -> str:
    return f'"{_cut(value)}"' if isinstance(value, str) else _shown(value)


def _shown(value: str | Withheld | None) -> str:
    if isinstance(value, Withheld):
        return f"({value.withheld})"
    return "NULL" if value is None else _cut(value)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."
